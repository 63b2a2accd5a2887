_name_: weights
