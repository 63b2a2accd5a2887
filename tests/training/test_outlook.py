"""Which member a budget is spent on next."""

import numpy as np
import pandas as pd
import pytest
from support import random_dna

import epiframe
from epiframe.core.alphabet import reverse_complement
from epiframe.encoders import CKSNAP, Kmer, OneHot
from epiframe.encoders.features import Unencoded
from epiframe.learners import CNN, GkmSVM, Logistic
from epiframe.training.members import Member
from epiframe.training.outlook import Outlook


def reading(learner, **parameters):
    return Member("", "", learner.__name__, Unencoded(), learner(**parameters))


def encoding(encoder):
    return Member("", type(encoder).__name__, "lr", encoder, Logistic())


@pytest.mark.parametrize("pooled", [0.80, 0.82])
def test_a_quick_pair_settles_the_strands_for_a_dear_one(pooled):
    quick, dear = ([reading(k, reverse_complement=r) for r in (None, True)] for k in (GkmSVM, CNN))
    outlook = Outlook([*quick, *dear], both_strands=False)
    outlook.scores |= dict(zip(quick, [0.81, pooled], strict=True))
    assert outlook.next_of(dear, [0, 0]) is dear[pooled > 0.81]
    assert ("0.010 higher" if pooled > 0.81 else "0.010 lower") in outlook.findings()[0]


def test_a_member_that_only_pools_the_strands_again_is_left_out():
    members = [reading(CNN), reading(CNN, reverse_complement=True), reading(CNN, nets=1)]
    assert Outlook(members, both_strands=True).members == members[::2]
    assert Outlook(members, both_strands=False).members == members


def test_a_kind_that_is_far_behind_waits_and_an_untried_kind_does_not():
    kmer, gaps, places = map(encoding, (Kmer(), CKSNAP(), OneHot()))
    quick, dear = reading(CNN, nets=1), reading(CNN)
    outlook = Outlook([kmer, gaps, places, quick, dear], both_strands=False)
    outlook.scores |= {kmer: 0.7, quick: 0.95}
    assert [*map(outlook.is_hopeless, (gaps, places, dear))] == [True, False, False]
    assert outlook.next_of([gaps, places, dear], [0, 0.01, 0]) is dear
    assert outlook.next_of([gaps, places, dear], [0, 0, 0.01]) is places


def test_auto_finds_out_that_strand_and_position_matter():
    """Every row holds the site. Only a positive holds it forwards in its first third."""
    rng, site, rows = np.random.default_rng(0), "TGACCAAGGA", []
    for number in range(900):
        label, turned, late = number % 3 == 0, number % 3 == 1, number % 3 == 2
        dna, at = random_dna(rng, 80), rng.integers(15) + 60 * late
        rows.append(
            (dna[:at] + (reverse_complement(site) if turned else site) + dna[at:], 1 * label)
        )
    pd.DataFrame(rows, columns=["sequence", "label"]).to_csv("rows.csv")
    grid = "{position:[centre,bins],reverse_complement:[null,true]}"
    pool = f"pool.members=[{{model:{{name:cnn,nets:1,space:[],grid:{grid}}}}}]"
    data = ["dataset=table", "dataset.path=rows.csv", "tune=none"]
    metrics = epiframe.run(["experiment=auto", pool, *data]).metrics
    strands, position = metrics["auto"][1:3]
    assert "both strands alike" in strands and "lower" in strands
    assert "where a motif lies" in position and "higher" in position
    assert metrics["test"]["auroc"] > 0.97
