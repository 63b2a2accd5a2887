# Repeat this run with: epiframe --config-dir THIS_FOLDER --config-name run
defaults:
- config
- _self_
- override dataset: table
- override encoder: kmer
- override model: svm
- override ensemble: none
- override split: grouped
- override tune: none
- override balance: weights
seed: 0
n_jobs: 1
device: cpu
cluster: null
budget: null
strand: both
metric: auroc
controls: basic
output: null
dataset:
  _name_: table
  path: two.tsv
  sequence: null
  enhancer: null
  promoter: null
  label: null
  id: null
  columns: null
  test: null
  task: null
  positive_label: null
  negative_label: null
  genome: null
  window: null
  missing: error
encoder:
  _name_: kmer
  k: 3
  space: null
model:
  _name_: svm
  C: 1.0
  gamma: scale
  class_weight: null
  tol: 0.001
  memory_mb: 2048
  space: null
pool:
  encoders: null
  models: null
  members: null
  second_layer: null
ensemble:
  _name_: none
  space: null
split:
  _name_: grouped
  share: 0.2
  folds: null
tune:
  _name_: none
balance:
  _name_: weights
