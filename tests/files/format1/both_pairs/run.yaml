# Repeat this run with: epiframe --config-dir THIS_FOLDER --config-name run
defaults:
- config
- _self_
- override dataset: table
- override encoder: kmer
- override model: lgbm
- override ensemble: stacking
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
  path: pairs.tsv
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
  k:
  - 1
  - 2
  - 3
  - 4
  space: null
model:
  _name_: lgbm
  n_estimators: 400
  learning_rate: 0.03
  num_leaves: 63
  min_child_samples: 20
  max_bin: 31
  colsample_bytree: null
  subsample: 1.0
  reg_lambda: 1.0
  space: null
pool:
  encoders:
  - name: kmer
    k:
    - 2
    - 3
  - onehot
  models:
  - name: lgbm
    n_estimators: 8
    learning_rate: 0.3
    num_leaves: 5
  members: null
  second_layer: null
ensemble:
  _name_: stacking
  meta: lr
  params: null
  space: null
split:
  _name_: grouped
  share: 0.2
  folds: null
tune:
  _name_: none
balance:
  _name_: weights
