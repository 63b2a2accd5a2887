# StackEPI-faster's 8 base models. Stacking averages out the noise of large steps, so these
# boosters take fewer and larger ones than a booster that stands alone.
defaults: [single, _self_]

encoders: [cksnap, eiip, kmer, pseknc]
models:
  - name: lgbm
    title: lgbm
    n_estimators: 400
    learning_rate: 0.08
    num_leaves: 160
    max_bin: 15
    colsample_bytree: 0.05
    reg_lambda: 0
    space:
      - {num_leaves: [15, 160, 291], min_child_samples: [20, 80]}
      - {max_bin: [15, 115]}
      - {learning_rate: [0.03, 0.08]}
  - name: xgb
    title: xgb
    n_estimators: 90
    learning_rate: 0.2
    max_depth: 12
    min_child_weight: 1
    max_bin: 16
    space:
      - {max_depth: [5, 9, 12], min_child_weight: [1, 6]}
      - {learning_rate: [0.05, 0.2], n_estimators: [90, 300]}
