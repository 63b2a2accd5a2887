# The members that `experiment=auto` may try, with the likeliest and the cheapest first. Those that
# the data cannot serve are left out.
defaults: [single, _self_]

members:
  - {encoder: {name: kmer, space: []}, model: lr}
  - {encoder: distance, model: {name: lr, space: []}}
  - {encoder: columns, model: lgbm}
  - {encoder: onehot, model: lr}
  - {encoder: {name: kmer, space: []}, model: lgbm}
  - encoder: {name: joined, title: onehot & kmer, encoders: [onehot, kmer]}
    model: lgbm
  - encoder: {name: joined, title: columns & kmer, encoders: [columns, kmer]}
    model: lgbm
  - encoder: {name: joined, title: columns & distance, encoders: [columns, distance]}
    model: lgbm
  - encoder: onehot
    model: &svm
      name: svm
      title: svm
      space:
        - {gamma: [0.1*scale, 0.3*scale, scale, 3*scale], C: [0.3, 1.0, 3.0]}
  - encoder:
      name: joined
      title: PSTNPss & onehot & kmer
      encoders: [PSTNPss, onehot, {name: kmer, k: [1, 2, 3]}]
      if_installed: PSTNPss
    model: [lgbm, lr]
  - {encoder: {name: gapped, reverse_complement: true, space: []}, model: lr}
  - {encoder: {name: PS2, if_installed: PS2}, model: [*svm, lgbm]}
  - {encoder: {name: PS3, if_installed: PS3}, model: lr}
  - {encoder: {name: gapped, reverse_complement: true, space: []}, model: *svm}
  - {encoder: {name: kmer, space: []}, model: *svm}
  - {encoder: {name: kmer, k: [1, 2, 3, 4, 5]}, model: rf}
  - {encoder: {name: subsequence, space: []}, model: *svm}
  - {encoder: {name: kmer, k: 6}, model: *svm}
  - {encoder: {name: pseknc1, space: []}, model: *svm}
  - {encoder: {name: gapped, space: []}, model: *svm}
  - {encoder: {name: cksnap, gaps: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10], title: cksnap}, model: lgbm}
  - encoder: {name: joined, title: distance & kmer, encoders: [distance, kmer]}
    model: lgbm
  - {encoder: {name: gapped, reverse_complement: true, space: []}, model: rf}
  - {encoder: {name: kmer, space: []}, model: xgb}
