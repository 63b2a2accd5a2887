# @package _global_
# StackEPI: 6 encoders x 5 learners, under a perceptron.
defaults:
  - override /pool: stackepi
  - override /ensemble: stacking_mlp
