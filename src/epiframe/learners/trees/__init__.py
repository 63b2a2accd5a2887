"""Forests of decision trees, for `model=rf` and `model=deepforest`.

bins.py turns columns into bytes, bags.py draws each tree's rows, splits.py finds a node's split,
growth.py grows the trees, and nodes.py stores them. descent.py and sweep.py send rows down them,
for the predictors in cascade.py and boosted.py.
"""
