# @package _global_
# The best model that can be found for your data in `budget` seconds.
defaults:
  - override /pool: auto
  - override /tune: layered
  - override /ensemble: blend

budget: 300
