import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import rankdata

from epiframe.core.calibration import Calibration

DISTORTIONS = {
    "none": lambda odds: expit(odds),
    "overconfident": lambda odds: expit(6 * odds).astype(np.float32).astype(float),
    "timid and shifted": lambda odds: expit(0.2 * odds + 1),
    "bent": lambda odds: expit(np.where(odds > -2, 3 * odds + 4, odds)),
    "a forest's steps": lambda odds: (expit(2 * odds + 3) * 50).round() / 50,
}


@pytest.mark.parametrize("name", DISTORTIONS)
def test_it_recovers_the_true_probabilities(name):
    rng = np.random.default_rng(0)
    odds = rng.normal(-3, 2, (2, 20_000, 1))
    seen, fresh = DISTORTIONS[name](odds)
    calibration = Calibration.fit(seen, rng.random(seen.shape) < expit(odds[0]))
    assert np.abs(calibration(fresh) - expit(odds[1])).mean() < 0.01


@given(st.integers(0, 10**6), st.sampled_from([*DISTORTIONS]), st.sampled_from([-2, 0, 1, 50]))
def test_it_keeps_the_order_even_of_scores_that_mislead_or_never_err(seed, name, signal):
    rng = np.random.default_rng(seed)
    odds = rng.normal(0, 2, (60, 1))
    truth = rng.random(odds.shape) < expit(signal * odds)
    calibration = Calibration.fit(DISTORTIONS[name](odds), truth)
    fresh = np.array([0, 1e-300, 1e-30, 1e-29, *rng.random(50), 1 - 1e-7, 1 - 1e-15, 1])[:, None]
    found = calibration(fresh)
    assert (rankdata(found) == rankdata(fresh)).all()
    assert 0 < found.min() < found.max() < 1


def test_it_follows_a_model_whose_scores_are_spread_otherwise():
    rng = np.random.default_rng(0)
    scores = expit(rng.normal(0, 2, (2000, 1)))
    calibration = Calibration.fit(scores, rng.random(scores.shape) < scores)
    refitted = expit(0.8 * logit(scores) + 0.5)
    followed = calibration.following(scores[:300], refitted[:300])
    np.testing.assert_allclose(followed(refitted), calibration(scores), atol=0.005)
