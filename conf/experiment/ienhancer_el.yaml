# @package _global_
# iEnhancer-EL retrained: 171 SVMs, tuned, clustered and weighted.
defaults:
  - override /pool: ienhancer_el
  - override /tune: layered
  - override /ensemble: voting
