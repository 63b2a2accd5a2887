"""Small made-up inputs for the tests."""

import numpy as np


def random_dna(rng, length, unknown=0.0):
    shares = [(1 - unknown) / 4] * 4 + [unknown]
    return rng.choice(np.frombuffer(b"ACGTN", np.uint8), length, p=shares).tobytes().decode()
