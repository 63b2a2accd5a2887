# StackEPI's 30 base models.
defaults: [single, _self_]

encoders: [cksnap, kmer, dpcp, tpcp, eiip, pseknc]
models: [deepforest, svm, rf, lgbm, xgb]
