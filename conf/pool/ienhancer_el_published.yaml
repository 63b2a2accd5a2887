# The key members of iEnhancer-EL (Liu et al. 2018).
defaults: [single, _self_]

members: # Table 1
  - {encoder: {name: pseknc1, k: 3, lam: 13, w: 0.1}, model: {name: svm, C: 64, gamma: 16}}
  - {encoder: {name: pseknc1, k: 3, lam: 17, w: 0.1}, model: {name: svm, C: 1024, gamma: 16}}
  - {encoder: {name: pseknc1, k: 6, lam: 17, w: 0.1}, model: {name: svm, C: 16, gamma: 32}}
  - {encoder: {name: subsequence, k: 3, delta: 0.5}, model: {name: svm, C: 0.0625, gamma: 0.001953125}}
  - {encoder: {name: kmer, k: 3}, model: {name: svm, C: 16, gamma: 8}}
  - {encoder: {name: kmer, k: 6}, model: {name: svm, C: 2, gamma: 32}}

# Table 2. Its eighth member is printed with k = 5, but has 265 columns, which is k = 4.
second_layer:
  - {encoder: {name: pseknc1, k: 1, lam: 5, w: 0.1}, model: {name: svm, C: 32, gamma: 4}}
  - {encoder: {name: pseknc1, k: 1, lam: 5, w: 0.7}, model: {name: svm, C: 8, gamma: 32}}
  - {encoder: {name: pseknc1, k: 1, lam: 5, w: 0.9}, model: {name: svm, C: 16, gamma: 32}}
  - {encoder: {name: pseknc1, k: 1, lam: 9, w: 0.9}, model: {name: svm, C: 8, gamma: 16}}
  - {encoder: {name: pseknc1, k: 2, lam: 13, w: 0.1}, model: {name: svm, C: 32, gamma: 32}}
  - {encoder: {name: pseknc1, k: 3, lam: 13, w: 0.3}, model: {name: svm, C: 16, gamma: 32}}
  - {encoder: {name: pseknc1, k: 3, lam: 17, w: 0.7}, model: {name: svm, C: 32, gamma: 32}}
  - {encoder: {name: pseknc1, k: 4, lam: 9, w: 0.7}, model: {name: svm, C: 16, gamma: 32}}
  - {encoder: {name: kmer, k: 3}, model: {name: svm, C: 8, gamma: 4}}
  - {encoder: {name: kmer, k: 6}, model: {name: svm, C: 2, gamma: 8}}
