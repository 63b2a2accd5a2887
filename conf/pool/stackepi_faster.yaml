# StackEPI-faster's 8 base models.
defaults: [single, _self_]

encoders: [cksnap, eiip, kmer, pseknc]
models: [lgbm, xgb]
