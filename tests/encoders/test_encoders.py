import json
import tracemalloc
from pathlib import Path

import brute_force
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import random_dna

from epiframe import encoders, threads
from epiframe.core.examples import Examples
from epiframe.core.rows import Row
from epiframe.encoders import (
    CKSNAP,
    DPCP,
    EIIP,
    TPCP,
    GappedKmer,
    Kmer,
    PseKNC,
    PseKNC1,
    Subsequence,
    features,
)
from epiframe.errors import EpiframeError

REFERENCE = json.loads((Path(__file__).parents[1] / "files" / "encoder_values.json").read_text())
ALL = [Kmer(), CKSNAP(), DPCP(), TPCP(), EIIP(), PseKNC(), PseKNC1(), Subsequence()]
ALL += [GappedKmer(l=4, k=3)]

DEFINITIONS = [
    (Kmer(), lambda s: np.concatenate([brute_force.kmer(s, k) for k in (1, 2, 3, 4)])),
    (Kmer(k=5), lambda s: brute_force.kmer(s, 5)),
    (CKSNAP(), lambda s: brute_force.cksnap(s, range(6))),
    (CKSNAP(gaps=9), lambda s: brute_force.cksnap(s, [9])),
    (DPCP(), brute_force.dpcp),
    (TPCP(), brute_force.tpcp),
    (EIIP(), lambda s: brute_force.eiip(s, 3)),
    (PseKNC(), lambda s: brute_force.pseknc(s, 4, 5, 0.1)),
    (PseKNC(k=1, lam=2, w=0.05), lambda s: brute_force.pseknc(s, 1, 2, 0.05)),
    (PseKNC1(k=2, lam=7, w=0.5), lambda s: brute_force.pseknc1(s, 2, 7, 0.5)),
]


def repr_of_encoder(value):
    return "" if callable(value) else repr(value)


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: case["encoder"])
def test_reference_vectors(case):
    encoder = getattr(encoders, case["encoder"])(**case["params"])
    found = encoder.fit_transform(REFERENCE["sequences"])
    np.testing.assert_allclose(found, case["values"], rtol=1e-5, atol=0)


@pytest.mark.parametrize(("encoder", "definition"), DEFINITIONS, ids=repr_of_encoder)
@pytest.mark.parametrize("lengths", [(25, 60, 200), (20, 700, 4200, 900)], ids=["short", "long"])
def test_agrees_with_the_definition(encoder, definition, lengths):
    rng = np.random.default_rng(1)
    sequences = [random_dna(rng, n, unknown) for n in lengths for unknown in (0, 0.05)]
    expected = [definition(sequence) for sequence in sequences]
    np.testing.assert_allclose(encoder.transform(sequences), expected, rtol=2e-5, atol=1e-9)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize(("span", "k"), [(6, 4), (5, 2), (3, 3), (4, 1)])
def test_gapped_kmers_agree_with_the_definition(span, k, pooled):
    rng = np.random.default_rng(6)
    sequences = [random_dna(rng, n, unknown) for n in (25, 1300) for unknown in (0, 0.05)]
    expected = pd.DataFrame([brute_force.gapped(s, span, k, pooled) for s in sequences])
    encoder = GappedKmer(span, k, pooled)
    assert encoder.names() == list(expected)
    np.testing.assert_allclose(encoder.transform(sequences), expected, rtol=1e-5)


@given(
    st.text("ACGTN", max_size=9),
    st.text("ACGTN", max_size=9),
    st.integers(1, 4),
    st.sampled_from([0, 0.1, 0.5, 1]),
)
def test_subsequence_agrees_with_enumeration(left, right, k, delta):
    sequence = left + "GATC" + right
    found = Subsequence(k, delta).transform([sequence])[0]
    np.testing.assert_allclose(found, brute_force.subsequence(sequence, k, delta), rtol=1e-5)


@given(st.text("ACGTUNRYSWKMBDHVacgtunry", max_size=40))
def test_case_uracil_and_iupac_codes(text):
    core = "ACGTTGCAAGGCTTAACCGGATAT"
    plain = "".join(c if c in "ACGT" else "N" for c in text.upper().replace("U", "T"))
    for matrix in encoders.encode(ALL, [core + text, core + plain]):
        np.testing.assert_array_equal(matrix[0], matrix[1])


def test_rows_do_not_depend_on_threads_chunks_or_other_encoders():
    rng = np.random.default_rng(2)
    sequences = [random_dna(rng, n, 0.01 * (n % 2)) for n in rng.integers(30, 3000, 1500)]
    with threads.limit(3):
        together = encoders.encode(ALL, sequences)
    for encoder, matrix in zip(ALL, together, strict=True):
        for row in (0, 700, 1499):
            np.testing.assert_array_equal(encoder.transform([sequences[row]])[0], matrix[row])


def test_memory_is_little_more_than_the_output():
    sequences = [random_dna(np.random.default_rng(3), 3000)] * 40_000
    Kmer(k=4).transform(sequences[:2])
    tracemalloc.start()
    with threads.limit(2):
        matrix = Kmer(k=4).transform(sequences)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes + 15e6


@pytest.mark.parametrize("encoder", ALL, ids=repr)
@pytest.mark.parametrize(
    ("bad", "message"),
    [("A", "has 1 bases"), ("", "has 0 bases"), ("N" * 50, "unknown bases"), ("ACGTEFé", "'E'")],
)
def test_unusable_sequences_are_named(encoder, bad, message):
    with pytest.raises(EpiframeError, match=f"index 3000 .*{message}"):
        encoder.transform(["ACGT" * 10] * 3000 + [bad])


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (Kmer(k=20), "cannot fit in memory"),
        (Kmer(k=0), "whole number"),
        (Kmer(k=2.5), "whole number"),
        (Kmer(k=[]), "empty"),
        (GappedKmer(l=3), "l must be a whole number from 4"),
        (GappedKmer(l=20, k=10), "cannot fit in memory"),
        (PseKNC(w=-1), "w must be"),
        (Subsequence(delta=2), "delta must be"),
        (DPCP(["Twits"]), "Did you mean 'Twist'"),
    ],
)
def test_bad_parameters(encoder, message):
    with pytest.raises(EpiframeError, match=message):
        encoder.fit_transform(["ACGT" * 10])


def test_a_matrix_larger_than_memory_is_refused():
    with pytest.raises(EpiframeError, match="cannot fit"):
        Kmer(k=12).transform(["ACGT" * 10] * 1_000_000)


@pytest.mark.parametrize("not_a_list", ["ACGTACGT", ["ACGT", None], [1, 2]])
def test_input_must_be_a_list_of_strings(not_a_list):
    with pytest.raises(EpiframeError, match="list of DNA strings"):
        Kmer().transform(not_a_list)


def test_a_pair_is_its_parts_side_by_side():
    encoder = Kmer(k=1)
    assert encoder.fit_transform([("AAAC", "GT")]).tolist() == [[0.75, 0.25, 0, 0, 0, 0, 0.5, 0.5]]
    assert encoder.get_feature_names_out()[4] == "part2_A"


def test_works_in_a_pipeline_and_a_grid_search():
    rng = np.random.default_rng(4)
    y = np.arange(60) % 2
    X = pd.Series([random_dna(rng, 30) + ("ACGT" if label else "AGCT") * 8 for label in y])
    pipeline = make_pipeline(Kmer(), StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline.set_output(transform="pandas"), {"kmer__k": [1, 2]}).fit(X, y)
    assert search.best_params_ == {"kmer__k": 2}
    assert search.best_estimator_[-1].feature_names_in_[1] == "AC"


@pytest.mark.parametrize("encoder", [DPCP(), TPCP(), EIIP()], ids=repr)
def test_the_smaller_input_for_trees_holds_every_column_up_to_scale(encoder):
    rng = np.random.default_rng(5)
    sequences = [random_dna(rng, 2000) for _ in range(5)]
    small = encoder.for_trees().transform(sequences)
    ratios = encoder.transform(sequences).reshape(5, -1, small.shape[1]) / small[:, None]
    np.testing.assert_allclose(ratios, np.broadcast_to(ratios[0], ratios.shape), rtol=1e-5)


@pytest.mark.parametrize("encoder", [DPCP(), TPCP(), EIIP()], ids=lambda e: type(e).__name__)
def test_the_svm_s_smaller_equivalent_keeps_all_distances(encoder):
    sequences = [random_dna(np.random.default_rng(seed), 80, unknown=0.05) for seed in range(6)]
    smaller, whole = (each.fit_transform(sequences) for each in (encoder.for_distances(), encoder))
    assert smaller.shape[1] <= 64
    np.testing.assert_allclose(pdist(smaller), pdist(whole), rtol=1e-5)


def test_counts_too_large_to_keep_are_held_only_once(monkeypatch):
    monkeypatch.setattr(features, "_KEPT_BYTES", 1000)
    rng, kmer = np.random.default_rng(0), Kmer(k=5)
    sequences = [random_dna(rng, 30) for _ in range(8000)]
    sequences = [*sequences[:5], *sequences]
    rows = Examples.from_rows([Row(str(i), (own,)) for i, own in enumerate(sequences)])
    expected = kmer.transform(sequences)
    tracemalloc.start()
    with threads.limit(1):
        found = features.Features(rows, False, [kmer]).matrix([kmer], rows[::-1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(found, expected[::-1]) and peak < 1.5 * found.nbytes
