_name_: jackknife
