# The choices of dataset, encoder, model and ensemble come from the installed plugins.
defaults:
  - _self_
  - dataset: demo
  - encoder: kmer
  - model: lgbm
  - pool: single
  - ensemble: none
  - split: grouped
  - tune: none
  - balance: weights
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
n_jobs: null # all cores
device: cpu
cluster: null # local or tcp://HOST:PORT: fit the members on Dask's workers
budget: null # seconds for the whole run; members are then tried as time allows
strand: null # given or both; null leaves it to the data set
# The validation score that tuning, selection and sweeps go by. For classes it is auroc, or if you
# say so aupr; for a measurement it is pearson, or spearman or r2.
metric: null
controls: basic # or parts: for pairs, also train on enhancers alone and on promoters alone
scores_by: null # a column, such as the cell type: test scores are given for each of its values
output: null # Hydra's dated folder

hydra:
  output_subdir: null
  job:
    chdir: false
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}
