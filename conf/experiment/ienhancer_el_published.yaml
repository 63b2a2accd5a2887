# @package _global_
# The members and parameters that the paper chose, with weights from the genetic algorithm.
defaults:
  - override /pool: ienhancer_el_published
  - override /ensemble: weighted
