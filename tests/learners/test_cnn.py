from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from epiframe import threads
from epiframe.core.alphabet import reverse_complement
from epiframe.core.sequences import Sequences
from epiframe.errors import EpiframeError
from epiframe.learners import CNN
from epiframe.learners.cnn.estimator import REGIONS
from epiframe.learners.cnn.filters import CELLS, WIDTH, text_of
from epiframe.learners.cnn.prediction import Networks, by_row
from epiframe.learners.cnn.training import Trainer
from epiframe.learners.cnn.words import enriched_words
from epiframe.model import model_file

MOTIFS = ["", "TGACTCAGCA", "CCGCGAGGTG"]


def dna(lengths, seed=0):
    random, odds = np.random.default_rng(seed), [0.245] * 4 + [0.02]
    return ["".join(random.choice(list("ACGTN"), length, p=odds)) for length in lengths]


def planted(rows, classes=2, seed=0):
    y, places = np.arange(rows) % classes, np.random.default_rng(seed).integers(0, 50, rows)
    texts = zip(dna(60 + places % 7, seed), y, places, strict=True)
    return [text[:at] + MOTIFS[c] + text[at + len(MOTIFS[c]) :] for text, c, at in texts], y


def random_networks(position, parts, both_strands):
    regions, normal = np.array(REGIONS[position]), np.random.default_rng(1).normal
    first = normal(0, 0.03, (2, parts * len(regions) * 32, 4))
    layers = normal(0, 0.3, (2, WIDTH, 4, 32)), normal(-1, 0.3, (2, 32)), first
    layers += normal(size=(2, 4)), normal(size=(2, 3, 1))
    return Networks(*(layer.astype("f") for layer in layers), regions, parts, both_strands)


def brute_features(text, filters, biases, regions, both_strands):
    text = (side := "N" * max(0, (WIDTH + CELLS - len(text)) // 2)) + text + side
    strands = [text, reverse_complement(text)][: 1 + both_strands]
    hot = [[[0.25 if b == "N" else b == base for base in "ACGT"] for b in s] for s in strands]
    scores = np.einsum("spbw,wbf->spf", sliding_window_view(hot, WIDTH, 1), filters) + biases
    cuts = np.linspace(0, scores.shape[1], CELLS + 1).round().astype(int)[1:-1]
    cells = np.maximum(0, [cell.max(axis=(0, 1)) for cell in np.split(scores, cuts, axis=1)])
    return np.ravel([(np.sum if is_sum else np.max)(cells[a:b], 0) for a, b, is_sum in regions])


def brute_head(features, first, biases, second):
    units = features @ first + biases
    return np.maximum(units[:, : len(second)], 0) @ second + units[:, len(second) :]


@pytest.mark.parametrize("both_strands", [False, True])
@pytest.mark.parametrize("position", REGIONS)
def test_scores_equal_the_brute_force(position, both_strands):
    nets = random_networks(position, 2, both_strands)
    pairs = [*zip(dna([0, 3, 22, 23, 24, 101]), dna([40, 41, 16, 90, 15, 33], 1), strict=True)]
    outputs = []
    for n in range(2):
        own = nets.filters[n], nets.filter_biases[n], nets.regions, both_strands
        features = np.array([np.hstack([brute_features(t, *own) for t in row]) for row in pairs])
        outputs.append(brute_head(features, nets.first[n], nets.first_biases[n], nets.second[n]))
    expected = expit(np.mean(outputs, axis=0))
    np.testing.assert_allclose(nets.predict_proba(pairs)[:, 1:], expected, atol=1e-5)


@pytest.mark.parametrize("both_strands", [False, True])
def test_gradients_equal_finite_differences(both_strands):
    texts, random = [*dna([30, 45, 18, 60, 41]), "ACG" * 15], np.random.default_rng(0)
    targets, regions = random.normal(size=(3, 2)), np.array(REGIONS["centre"])
    text, own = text_of(Sequences.of(texts), both_strands), by_row(6, 2)
    trainer = Trainer(text, own, lambda r, o: o - targets[r], 2, None, regions, 16, 3, 0, 0, 0)
    (values, weights), (_, found) = trainer.blank(), trainer.blank()
    values[:] = random.normal(0, 0.2, len(values))
    scales = random.choice([0, 0.5, 1], (3, 2 * 4 * 16)).astype("f")
    trainer.gradients(weights, np.arange(3), scales, found)

    def loss(layers):
        features = np.array([brute_features(t, *layers[:2], regions, both_strands) for t in texts])
        features = features[own].reshape(3, -1)
        outputs = brute_head((features - features.mean(axis=0)) * scales, *layers[2:])
        return ((outputs - targets) ** 2).sum() / 6

    for layer in [*range(len(weights))] * 3:
        way = random.normal(size=weights[layer].shape)
        above, below = (
            loss(
                [w.astype(float) + (step * way if i == layer else 0) for i, w in enumerate(weights)]
            )
            for step in (1e-7, -1e-7)
        )
        expected = pytest.approx((above - below) / 2e-7, rel=1e-3, abs=1e-4)
        assert (found[layer] * way).sum() == expected


@pytest.mark.parametrize("both_strands", [False, True])
@pytest.mark.parametrize("width", [10, 23, 24, 41, 200])
def test_sliding_equals_the_windows_cut_out(width, both_strands):
    nets, whole = random_networks("bins", 1, both_strands), Sequences.of(dna([4000]))
    starts = np.r_[0:1300, 1600:2000:7, 2300:3700:200, 4000 - width]
    expected = nets.predict_proba(whole.windows(starts, width))
    found = nets.predict_proba_sliding(whole.codes, starts, width)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("both_strands", [False, True])
@pytest.mark.parametrize("parts", [1, 2])
def test_mutants_equal_the_sequences_written_out(parts, both_strands):
    nets = random_networks("centre", parts, both_strands)
    texts = [dna([5, 170, 24, 50], part) for part in range(parts)]
    changes, written = [], []
    for row, part in np.ndindex(4, parts):
        for at, alt in np.ndindex(len(text := texts[part][row]), 5):
            changes.append((row, part, at, alt))
            written.append([each[row] for each in texts])
            written[-1][part] = text[:at] + "ACGTN"[alt] + text[at + 1 :]
    found = nets.predict_proba_mutants([*map(Sequences.of, texts)], *np.transpose(changes))
    np.testing.assert_allclose(found, nets.predict_proba(written), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_it_finds_motifs_on_either_strand_and_survives_a_model_file(classes, tmp_path):
    (X, y), (unseen, truth) = planted(300, classes), planted(300, classes, seed=1)
    model = CNN(nets=1).fit(X, y, both_strands=True)
    assert (model.predict(unseen) == truth).mean() > 0.95
    model_file.write(model, tmp_path / "model")
    other = model_file.read(tmp_path / "model").predict_proba([*map(reverse_complement, unseen)])
    np.testing.assert_array_equal(other, model.predict_proba(unseen))


def test_bins_tell_where_a_motif_lies():
    y, texts = np.arange(800) % 2, dna([100] * 800)
    X = [t[:at] + MOTIFS[1] + t[at + 10 :] for t, at in zip(texts, 20 + 50 * y, strict=True)]
    model = CNN(nets=1, position="bins").fit(X[:400], y[:400])
    assert (model.predict(X[400:]) == y[400:]).mean() > 0.95


def test_shuffled_labels_teach_nothing():
    X, y = planted(3000)
    y = np.random.default_rng(0).permutation(y)
    found = CNN(nets=1).fit(X[:1000], y[:1000]).predict_proba(X[1000:])[:, 1]
    assert roc_auc_score(y[1000:], found) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(("class_weight", "share"), [(None, 0.2), ("balanced", 0.5)])
def test_weights_set_the_prior(class_weight, share):
    X, y = ["ACGT" * 10] * 1000, np.arange(1000) % 5 == 0
    found = CNN(nets=1, class_weight=class_weight).fit(X, y).predict_proba(X[:1])
    assert found[0, 1] == pytest.approx(share, abs=0.03)


def test_the_seed_and_not_the_threads_decides():
    (X, y), found = planted(200), []
    for count, seed in ((1, 0), (2, 0), (2, 1)):
        with threads.limit(count):
            found.append(CNN(nets=2, epochs=3, random_state=seed).fit(X, y).predict_proba(X))
    assert (found[0] == found[1]).all() and (found[0] != found[2]).any()


def test_the_most_enriched_word_is_part_of_the_motif():
    X, y = planted(200)
    words = enriched_words([Sequences.of(X)], y[:, None], np.ones(200), False)
    assert "".join("ACGT"[base] for base in words[0]) in MOTIFS[1]


@pytest.mark.parametrize("bad", [{"filters": 20}, {"position": 5}, {"dropout": 1}, {"nets": 0}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(EpiframeError, match=f"model.{next(iter(bad))}"):
        CNN(**bad).fit(*planted(10))


@pytest.mark.parametrize("bad", [{"parts": 2}, {"regions": [(0, 9, 0), (0, 10, 1)]}])
def test_a_damaged_model_is_refused(bad):
    with pytest.raises(ValueError, match=r"region|first layer"):
        replace(random_networks("none", 1, True), **bad)
