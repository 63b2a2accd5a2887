_name_: random
share: 0.1
folds: null
