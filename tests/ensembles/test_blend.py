import numpy as np
from scipy.special import expit

from epiframe.ensembles.blend import Blend


def test_many_rows_with_alternating_labels_are_blended_by_their_evidence():
    y = np.arange(30_000) % 2
    scores = expit(np.random.default_rng(0).normal(size=(len(y), 2)) + (y[:, None] - 0.5))
    blend = Blend().fit(np.stack([1 - scores, scores], axis=2), y)
    np.testing.assert_allclose(blend.weights_, [1, 1], atol=0.1)
