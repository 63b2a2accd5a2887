# Class weights; and where the flanks are at hand, four slightly moved copies of each positive.
_name_: jitter
