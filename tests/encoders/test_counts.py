import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import random_dna

from epiframe.encoders import Counts


@given(st.sets(st.integers(1, 9), max_size=3), st.integers(0, 99))
def test_tables_of_long_rows_among_short_ones_equal_brute_force(offsets, seed):
    """Long rows get a narrow pattern's table from a wider one's."""
    rng, pattern = np.random.default_rng(seed), (0, *sorted(offsets))
    rows = [random_dna(rng, length) for length in (3000, *rng.integers(1, 13, 3))]
    rows.append(random_dna(rng, 300, unknown=0.02))
    expected = np.zeros((len(rows), *[4] * len(pattern)), int)
    for row, dna in enumerate(rows):
        for word in zip(*(dna[offset:] for offset in pattern), strict=False):
            if "N" not in word:
                expected[row, *map("ACGT".index, word)] += 1
    (primed := Counts(rows)).table((*pattern, pattern[-1] + 1))
    for counts in (Counts(rows), primed):
        np.testing.assert_array_equal(counts.table(pattern), expected.reshape(len(rows), -1))
