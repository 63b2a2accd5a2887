_name_: chromosome
share: 0.2
folds: null
chromosomes: null # the ones to test on
