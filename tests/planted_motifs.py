"""DNA with five of JASPAR's motifs planted, of which three raise the activity and two lower it."""

import numpy as np

from epiframe.core.sequences import Sequences
from epiframe.motifs.library import open_library

# CTCF, HNF4A, CEBPB, FOS::JUN and GATA1::TAL1
WEIGHTS = {"MA0139": 1.0, "MA0114": -1.0, "MA0466": 1.0, "MA0099": -1.0, "MA0140": 1.0}


def matrices():
    known = open_library()
    by_id = {id.partition(".")[0]: own for id, own in zip(known.ids, known.matrices, strict=True)}
    return [by_id[id] for id in WEIGHTS]


def planted(rows, length, seed=0):
    """Sequences, their activities, and rows x motifs of the sites' starts, or -1."""
    rng = np.random.default_rng(seed)
    codes = rng.choice(4, (rows, length), p=[0.28, 0.22, 0.22, 0.28])
    slots = rng.permuted(np.tile(np.arange(5), (rows, 1)), axis=1) * (slot := length // 5)
    starts = np.full((rows, 5), -1)
    for motif, matrix in enumerate(matrices()):
        own = np.flatnonzero(rng.random(rows) < 0.35)
        sites = (rng.random((len(own), len(matrix), 1)) > matrix.cumsum(axis=1)[:, :3]).sum(axis=2)
        sites = np.where(rng.random((len(own), 1)) < 0.5, sites, 3 - sites[:, ::-1])
        starts[own, motif] = slots[own, motif] + rng.integers(slot - len(matrix) + 1, size=len(own))
        codes[own[:, None], starts[own, motif, None] + np.arange(len(matrix))] = sites
    activities = (starts >= 0) @ [*WEIGHTS.values()] + rng.normal(0, 0.3, rows)
    return Sequences.from_matrix(codes), activities, starts
