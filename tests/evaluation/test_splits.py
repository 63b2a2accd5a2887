from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import random_dna

from epiframe.core.alphabet import reverse_complement
from epiframe.core.examples import Examples
from epiframe.data import Place, Row
from epiframe.errors import EpiframeError
from epiframe.evaluation.folds import inner_folds
from epiframe.evaluation.related.relations import Relations
from epiframe.evaluation.splits import Split


def relations(sequences):
    return Relations(Examples.from_rows(Row("", (sequence,)) for sequence in sequences))


def mutated(sequence, every):
    return "".join("CA"[c == "C"] if i % every == every - 1 else c for i, c in enumerate(sequence))


def scattered(rows=1000, per_site=1, positive_every=2, test_from=None, chromosomes=10):
    """Rows of unrelated DNA, `per_site` of them side by side at each of many distant sites."""
    rng = np.random.default_rng(0)
    made = []
    for i in range(rows):
        site = i // per_site
        start = 10_000 * site + 100 * (i % per_site)
        place = Place(f"chr{site // positive_every % chromosomes}", start, start + 40)
        label, test = str(int(site % positive_every == 0)), i >= (test_from or rows)
        made.append(Row(str(i), (random_dna(rng, 40),), label, (place,), test))
    return Examples.from_rows(made).labelled(["0", "1"])


@pytest.mark.parametrize("length", [41, 200, 3000])
@pytest.mark.parametrize("other_strand", [False, True])
def test_copies_and_shifted_windows_are_related(length, other_strand):
    rng = np.random.default_rng(length)
    dna = random_dna(rng, 2 * length)
    original = dna[:length]
    for relative in (
        original,
        dna[1 : length + 1],
        dna[(shift := length // 3 if length < 100 else 3 * length // 4) : shift + length],
        original[5:-5],
        mutated(original, 35),
        original[: length - 6] + "T" + original[length - 6 :],
    ):
        second = reverse_complement(relative) if other_strand else relative
        groups = relations([original, second, random_dna(rng, length)]).groups
        assert groups[0] == groups[1] != groups[2]


def test_very_short_sequences_are_related_to_their_reverse_complements():
    assert [*relations(["AACCG", "CGGTT", "AACCT"]).groups] == [0, 0, 1]


@pytest.mark.parametrize(("length", "repeat"), [(200, 80), (200, 120), (3000, 300), (3000, 1000)])
def test_a_common_repeat_is_not_enough(length, repeat):
    rng = np.random.default_rng(0)
    element = random_dna(rng, repeat)
    offsets = rng.integers(20, length - repeat - 20, 300)
    sequences = [
        random_dna(rng, o) + element + random_dna(rng, length - repeat - o) for o in offsets
    ]
    assert len(set(relations(sequences).groups)) == 300


def test_many_near_copies_are_one_group():
    original = random_dna(np.random.default_rng(0), 200)
    variants = [original[:i] + base + original[i + 1 :] for i in range(200) for base in "ACGT"]
    assert len(set(relations(variants).groups)) == 1


@given(
    st.lists(
        st.tuples(st.sampled_from(["1", "chr1", "2"]), st.integers(0, 30), st.integers(1, 9)),
        min_size=2,
        max_size=12,
    )
)
def test_the_distance_rule_agrees_with_brute_force(elements):
    rng = np.random.default_rng(0)
    places = [Place(chrom, 500 * start, 500 * (start + size)) for chrom, start, size in elements]
    found = Relations(
        Examples.from_rows(Row("", (random_dna(rng, 40),), None, (p,)) for p in places)
    )
    near = np.eye(len(places), dtype=bool)
    for (i, a), (j, b) in combinations(enumerate(places), 2):
        gap = max(a.start, b.start) - min(a.end, b.end)
        near[i, j] = near[j, i] = a.chrom[-1] == b.chrom[-1] and gap <= 1000
    connected = np.linalg.matrix_power(near, len(places))
    assert ((found.groups[:, None] == found.groups) == connected).all()
    even, odd = np.arange(0, len(places), 2), np.arange(1, len(places), 2)
    assert (found.touching(even, odd) == near[even][:, odd].any(axis=1)).all()


def test_pairs_that_share_an_element_are_related():
    a, b, c, d, e = (random_dna(np.random.default_rng(seed), 50) for seed in range(5))
    rows = [Row("", pair) for pair in [(a, b), (c, b), (d, e)]]
    assert [*Relations(Examples.from_rows(rows)).groups] == [0, 0, 1]


@given(st.integers(0, 1000), st.sampled_from([None, 3]))
def test_no_group_crosses_outer_or_inner_folds(seed, folds):
    dataset, sites = SITES_OF_FOUR, np.arange(1000) // 4
    plan = Split(folds=folds).plan(dataset, seed)
    assert (plan.crossed, len(plan.folds)) == (0, folds or 1)
    for train, test in plan.folds:
        assert not set(sites[train]) & set(sites[test])
        assert len(train) + len(test) == 1000
        assert abs(len(test) - 1000 / (folds or 5)) <= 8
        assert abs(dataset.labels[test].mean() - 0.5) < 0.02
        inner = inner_folds(plan.groups[train], dataset.labels[train], seed)
        assert len(set(zip(sites[train], inner, strict=True))) == len(set(sites[train]))


SITES_OF_FOUR = scattered(per_site=4)


def test_the_seed_decides_the_split():
    first, again, other = (Split().plan(SITES_OF_FOUR, seed).tested for seed in (0, 0, 1))
    assert [*first] == [*again] != [*other]


def test_a_scarce_class_turns_a_hold_out_into_five_folds():
    plan = Split().plan(scattered(positive_every=10), 0)
    assert (len(plan.folds), sorted(plan.tested), len(plan.final)) == (5, [*range(1000)], 1000)


def test_random_reports_how_many_rows_crossed():
    plan = Split("random", share=0.1).plan(SITES_OF_FOUR, 0)
    (train, test), *_ = plan.folds
    assert len(test) == 100
    assert plan.crossed == np.isin(test // 4, train // 4).sum() > 90


def test_a_given_test_still_validates_on_unrelated_rows():
    groups = Split("given").plan(scattered(per_site=4, test_from=802), 0).groups
    assert len(set(zip(groups, np.arange(1000) // 4, strict=True))) == len(set(groups)) == 250
    # Four sites of each class are too few to validate on.
    assert len(set(Split("given").plan(scattered(per_site=100, test_from=800), 0).groups)) == 1000


def test_own_test_rows():
    dataset = scattered(per_site=4, test_from=802)
    grouped, given_ = Split().plan(dataset, 0), Split("given").plan(dataset, 0)
    assert [*grouped.tested] == [*given_.tested] == [*range(802, 1000)]
    assert ([*grouped.dropped], grouped.crossed) == ([800, 801], 0)
    assert ([*given_.dropped], given_.crossed) == ([], 2)
    assert Split(folds=3).plan(dataset, 0).final.max() == 801


@pytest.mark.parametrize("test_from", [None, 600])
def test_chromosomes_are_withheld_whole(test_from):
    dataset = scattered(test_from=test_from)
    chromosomes = np.array([row.places[0].chrom for row in dataset.rows])
    plan = Split("chromosome").plan(dataset, 0)
    for train, test in plan.folds:
        assert not set(chromosomes[train]) & set(chromosomes[test])
    if test_from:
        assert sorted(plan.tested) == [*range(600, 1000)]
    named = Split("chromosome", chromosomes=["3", "chr4"]).plan(dataset, 0)
    assert set(chromosomes[named.tested]) == {"chr3", "chr4"}


@pytest.mark.parametrize(
    ("split", "dataset", "message"),
    [
        (Split(), scattered(24, per_site=4), "Too few groups.*5 folds.*has 3"),
        (Split("given"), scattered(50), "needs test rows"),
        (Split("chromosome"), scattered(50, chromosomes=1), "Too few chromosomes"),
        (Split(folds=1), scattered(50), "split.folds"),
        (Split(), scattered(50, test_from=49), "no test row of class '1'"),
    ],
)
def test_impossible_splits(split, dataset, message):
    with pytest.raises(EpiframeError, match=message):
        split.plan(dataset, 0)
