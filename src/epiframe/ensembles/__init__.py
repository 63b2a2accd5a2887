"""Ensembles: classifiers over the out-of-fold probabilities of a pool's members."""
