# @package _global_
# StackEPI-faster: 4 encoders x 2 boosters, under logistic regression.
defaults:
  - override /pool: stackepi_faster
  - override /ensemble: stacking
  - override /balance: jitter
