# The members that `experiment=auto` may try, with the likeliest and the cheapest first. Those that
# the data cannot serve are left out, and so are those of a plugin that is not installed.
defaults: [single, _self_]

members:
  - {encoder: &kmer {name: kmer, space: []}, model: lr}

  # For pairs with coordinates, and rows with numeric columns.
  - {encoder: {name: distance, title: distance steps, steps: true}, model: {name: lr, C: 0.1}}
  - {encoder: &abc {name: joined, title: columns & distance & abc, encoders: [columns, distance, abc]}, model: lr}
  - {encoder: [&near {name: joined, title: columns & distance, encoders: [columns, distance]}, columns], model: lr}
  - encoder: [*abc, *near, columns]
    model: {name: lgbm, title: small lgbm, num_leaves: 4, n_estimators: 300, learning_rate: 0.03, colsample_bytree: 0.5, space: [{num_leaves: [4, 12, 31]}]}
  - {encoder: {name: joined, title: columns & kmer, encoders: [columns, kmer]}, model: lgbm}

  # Learners that read the sequence. Quick ones find out whether strand and position matter.
  - model:
      - {name: gkm, space: &gkm [{C: [0.1, 0.25, 0.75, 2.0]}, {l: [8, 10, 11]}]}
      - {name: gkm, reverse_complement: true, space: *gkm}
      - name: cnn
        nets: 2
        grid: &nets {hidden: [15, 111], sparsity: [1, 2.5], position: [centre, bins]}
        space: []
      - {name: cnn, nets: 2, reverse_complement: true, grid: *nets, space: []}
      - {name: cnn, nets: 10, grid: *nets, space: []}
      - {name: cnn, nets: 10, reverse_complement: true, grid: *nets, space: []}

  # These need few rows.
  - encoder:
      name: joined
      title: short words & spacings
      encoders:
        - {name: gapped, l: 5, k: 3, reverse_complement: true}
        - {name: cksnap, gaps: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]}
        - {name: pseknc1, k: 2, lam: 17}
        - {name: pseknc, k: 1, lam: 10}
    model: &shallow
      name: lgbm
      title: shallow lgbm
      num_leaves: 4
      n_estimators: 600
      learning_rate: 0.025
      min_child_samples: 40
      colsample_bytree: 0.05
      max_bin: 15
      space: [{num_leaves: [4, 12, 31]}]
  - {encoder: motifs, model: [lr, *shallow]}

  # For aligned sequences.
  - encoder:
      name: joined
      title: PSTNPss & onehot & kmer
      encoders: [PSTNPss, onehot, {name: kmer, k: [1, 2, 3]}]
      if_installed: PSTNPss
    model: [lr, lgbm]
  - encoder: [onehot, {name: PS2, if_installed: PS2}]
    model: &svm
      name: svm
      space:
        - {gamma: [0.1*scale, 0.3*scale, scale, 3*scale], C: [0.3, 1.0, 3.0]}
  - {encoder: [{name: PS3, if_installed: PS3}, onehot], model: lr}
  - {encoder: {name: PS2, if_installed: PS2}, model: lgbm}
  - {encoder: {name: joined, title: onehot & kmer, encoders: [onehot, kmer]}, model: lgbm}

  # For any sequences. Pooled words suit DNA whose strand does not matter.
  - {encoder: *kmer, model: lgbm}
  - encoder: &pooled {name: gapped, title: pooled gapped, reverse_complement: true, space: []}
    model: lr
  - encoder:
      - {name: gapped, space: []}
      - {name: gapped, title: long pooled gapped, l: 7, k: 5, reverse_complement: true}
      - {name: Mismatch, k: 5, space: [], if_installed: Mismatch}
    model: *svm
  - encoder:
      - {name: RCKmer, k: 5, if_installed: RCKmer}
      - {name: gapped, title: spaced pairs, l: 16, k: 2, reverse_complement: true}
    model: lr
  - encoder:
      - *pooled
      - *kmer
      - {name: pseknc1, space: []}
      - {name: kmer, k: 6}
    model: *svm
  - {encoder: {name: cksnap, space: []}, model: lgbm}
  - {encoder: {name: joined, title: distance & kmer, encoders: [distance, kmer]}, model: lgbm}
  - {encoder: {name: subsequence, space: []}, model: *svm}
  - {encoder: [{name: kmer, k: [1, 2, 3, 4, 5], title: kmer to 5}, *pooled], model: rf}
  - {encoder: *kmer, model: xgb}
