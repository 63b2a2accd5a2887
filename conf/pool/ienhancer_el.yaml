# iEnhancer-EL's 171 SVMs (Liu et al. 2018): 6 + 15 + 150 encodings.
defaults: [single, _self_]

encoders:
  - {name: kmer, grid: {k: [1, 2, 3, 4, 5, 6]}}
  - {name: subsequence, grid: {k: [1, 2, 3], delta: [0.1, 0.3, 0.5, 0.7, 0.9]}}
  - name: pseknc1
    grid: {k: [1, 2, 3, 4, 5, 6], w: [0.1, 0.3, 0.5, 0.7, 0.9], lam: [1, 5, 9, 13, 17]}
models:
  - name: svm
    space: # the paper's values: log2 gamma from -10 to 5, then log2 C from -5 to 10
      - gamma: [0.0009765625, 0.001953125, 0.00390625, 0.0078125, 0.015625, 0.03125, 0.0625,
                0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32]
      - C: [0.03125, 0.0625, 0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]
