_name_: grouped
share: 0.2
folds: null
