# iEnhancer-EL's 171 SVMs (Liu et al. 2018): 6 + 15 + 150 encodings.
defaults: [single, _self_]

encoders:
  - {name: kmer, grid: {k: [1, 2, 3, 4, 5, 6]}}
  - {name: subsequence, grid: {k: [1, 2, 3], delta: [0.1, 0.3, 0.5, 0.7, 0.9]}}
  - name: pseknc1
    grid: {k: [1, 2, 3, 4, 5, 6], w: [0.1, 0.3, 0.5, 0.7, 0.9], lam: [1, 5, 9, 13, 17]}
models: [svm]
