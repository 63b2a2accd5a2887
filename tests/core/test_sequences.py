"""Array operations against the same on strings."""

import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epiframe.core import sequence_kernels
from epiframe.core.alphabet import reverse_complement
from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences
from epiframe.data import Place, Row
from epiframe.errors import SequenceError

texts = st.lists(st.text("ACGTN", max_size=40) | st.text("AC", max_size=2), min_size=1)


@given(texts, st.data())
def test_operations(strings, data):
    packed = Sequences.of(strings)
    indices = data.draw(st.lists(st.integers(0, len(strings) - 1)))
    some = data.draw(st.slices(len(strings)))
    assert ([*packed], packed[-1], [*packed[some]]) == (strings, strings[-1], strings[some])
    assert [*packed[np.array(indices, int)]] == [strings[i] for i in indices]
    assert [*packed.reverse_complement()] == [*map(reverse_complement, strings)]
    assert [*packed.unknown()] == [text.count("N") for text in strings]
    assert [*Sequences.concatenate([packed[some], packed])] == strings[some] + strings
    distinct, inverse = packed.distinct()
    assert ([*distinct], [*distinct[inverse]]) == ([*dict.fromkeys(strings)], strings)
    assert len({*packed.hashes()}) == len({*strings})


def test_equal_hashes_do_not_make_sequences_equal():
    packed = Sequences.of(["AC", "AG", "ACG", "AG"])
    keys, slots = np.zeros(4, np.uint64), np.full(8, -1)
    found = sequence_kernels.distinct(packed.codes, packed.bounds, keys, np.arange(4), slots)
    assert [*found[1]] == [0, 1, 2, 1]


def test_windows():
    packed = Sequences.of(["ACGTN", "GG"])
    assert [*packed.windows([0, 2], [2, 3], [False, True])] == ["AC", "NAC"]
    with pytest.raises(IndexError):
        packed.windows([6], 2)


@pytest.mark.parametrize(
    ("text", "dna"),
    [
        ("acgu RY", "ACGTNN"),
        ("ATAG TAGG AGGC", "ATAGGC"),
        ("ATG TGA", "ATGTGA"),
        ("AAAAAAAAAA AAAAAAAAAA", "A" * 20),
        ("--ACG-", "NNACGN"),
        ("1 acgtacgtac gg\n13 tt", "ACGTACGTACGGTT"),
        ("acgt ac 6\ngg 8", "ACGTACGG"),
        ("AC\u00a0GT", "ACGT"),
    ],
)
def test_dna_as_people_write_it(text, dna):
    assert [*Sequences.of(["A", text, "C"])] == ["A", dna, "C"]


@pytest.mark.parametrize("text", ["AC-GT", "ACé", "ACGT 1", "1 ACGT 9 ACGT"])
def test_what_is_not_dna(text):
    with pytest.raises(SequenceError, match=r"index 1 has .* at position"):
        Sequences.of(["A", text])


places = st.builds(Place, *map(st.sampled_from, (["1", "chrX"], [0, 5], [6, 9], "+-.")))
pairs = st.builds(
    Row,
    st.text(max_size=2),
    st.tuples(*[st.text("AC", min_size=1, max_size=2)] * 2),
    st.sampled_from("01"),
    st.just(()) | st.tuples(places, places),
    st.booleans(),
    origin=st.text(max_size=2),
    number=st.integers(0, 9),
    summit=st.none() | st.integers(0, 9),
    group=st.none(),
    windows=st.just(()) | st.tuples(places, places),
    columns=st.none() | st.fixed_dictionaries({"signal": st.floats(0, 1)}),
)


@given(st.lists(pairs, min_size=2), st.data())
def test_columns_hold_the_rows_and_keep_the_digest_of_stored_runs(rows, data):
    cut = data.draw(st.integers(1, len(rows) - 1))
    halves = [Examples.from_rows(half) for half in (rows[:cut], rows[cut:])]
    found = Examples.concatenate(halves).labelled(["0", "1"])
    assert [*found.rows] == rows

    distinct = [*dict.fromkeys(text for row in rows for text in row.sequences)]
    expected = hashlib.sha256(("('0', '1')" + "".join(f"{each}\n" for each in distinct)).encode())
    expected.update(np.array([[*map(distinct.index, row.sequences)] for row in rows], "<i8"))
    expected.update(np.array([[int(r.label) for r in rows], [r.test for r in rows]], "<i8"))
    for row in rows:
        expected.update(repr(([*map(tuple, row.places + row.windows)], row.columns)).encode())
    assert found.digest() == expected.hexdigest()
