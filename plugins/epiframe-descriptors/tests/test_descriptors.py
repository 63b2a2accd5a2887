import definitions
import numpy as np
import pandas as pd
import peer
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from epiframe import plugins
from epiframe.encoders import encode, word_names
from epiframe.errors import EpiframeError
from epiframe.model import model_file
from epiframe.testing import check_plugin

PEER = dict(np.load(peer.VALUES))
TRAINING, TESTING = PEER["training"].tolist(), PEER["testing"].tolist()
LABELS = np.arange(len(TRAINING)) % 2


def build(name, **params):
    return plugins.find("encoder", name).build(params)


def dna(lengths, unknown, seed=0):
    rng, shares = np.random.default_rng(seed), [(1 - unknown) / 4] * 4 + [unknown]
    return ["".join(rng.choice(list("ACGTN"), length, p=shares)) for length in lengths]


def as_the_peer_has_it(name, found):
    """Applies the peer's departures from the definitions, as the plugin's README lists them."""
    if name == "dpcp":
        return found * np.sqrt(15 / 16)
    if k := {"Z_curve_9bit": 1, "Z_curve_36bit": 2, "Z_curve_144bit": 3}.get(name):
        in_phase = np.bincount(np.arange(len(TESTING[0]) - k + 1) % 3)
        return found * np.tile(np.repeat(in_phase / in_phase.sum(), 3), 4 ** (k - 1))
    if name in ("Moran", "Geary"):
        profiles = np.array([definitions.profiles(sequence, 2) for sequence in TESTING])
        sums = np.cumsum((profiles - profiles.mean(axis=2, keepdims=True)) ** 2, axis=2)
        return found * (sums[:, :, -1:] / sums[:, :, [-2, -3, -4]]).reshape(found.shape)
    return found


def test_there_are_48_and_each_has_a_definition():
    installed = plugins.installed("encoder").items()
    ours = {name for name, plugin in installed if plugin.origin.startswith("epiframe-descriptors")}
    assert ours == set(peer.PLUGIN) == {*definitions.FORMULAS, *definitions.SUPERVISED}
    assert len(peer.DESCRIPTORS) == 48


@pytest.mark.parametrize("name", peer.DESCRIPTORS)
def test_values_match_the_peer(name):
    found = build(name, **peer.DESCRIPTORS[name]).fit(TRAINING, LABELS).transform(TESTING)
    tolerance = 1e-3 if name == "dpcp" else 1e-6  # the two tables are rounded apart
    np.testing.assert_allclose(as_the_peer_has_it(name, found), PEER[name], 1e-5, tolerance)


@pytest.mark.parametrize(
    ("name", "params"),
    [(name, {}) for name in definitions.FORMULAS]
    + [
        ("RCKmer", {"k": 4}),
        ("Mismatch", {"k": 4, "m": 2}),
        ("ENAC", {"window": 2}),
        ("Geary", {"lag": 9}),
        ("TACC", {"lag": 1}),
        ("PseKNC", {"k": 1, "lam": 7, "w": 0.5}),
    ],
    ids=str,
)
def test_agrees_with_the_definition(name, params):
    encoder = build(name, **params)
    lengths = [37] * 3 if encoder.aligned else [30, 61, 140]
    sequences = [*dna(lengths, 0.1), *dna(lengths[:1], 0), "N" * 7 + dna([30], 0)[0]]
    expected = [np.ravel(definitions.FORMULAS[name](s, **params)) for s in sequences]
    np.testing.assert_allclose(encoder.fit_transform(sequences), expected, 2e-5, 1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", definitions.SUPERVISED)
def test_supervised_agree_with_the_definition(name, classes):
    training, new = dna([19] * 100, 0.1), dna([19] * 4, 0.1, seed=1)
    labels = [row % 7 % classes for row in range(100)]
    encoder = build(name).fit(training, [f"class {label}" for label in labels])
    expected = [definitions.SUPERVISED[name](sequence, training, labels) for sequence in new]
    np.testing.assert_allclose(encoder.transform(new), expected, atol=1e-6)


@pytest.mark.parametrize("name", definitions.SUPERVISED)
def test_a_training_row_sees_neither_its_label_nor_a_copys(name):
    sequences, labels = [*TRAINING, TRAINING[0].lower()], np.append(LABELS, 0)
    before = build(name).fit_transform(sequences, labels)
    labels[[0, -1]] = 1
    after = build(name).fit_transform(sequences, labels)
    np.testing.assert_array_equal(before[[0, -1]], after[[0, -1]])
    assert (before != after).any()


@pytest.mark.parametrize("name", definitions.SUPERVISED)
def test_supervised_need_labels_and_take_pairs(name):
    for labels in (None, [1] * len(TRAINING), [0, 1]):
        with pytest.raises(EpiframeError, match="learns from labels"):
            build(name).fit(TRAINING, labels)
    short = [sequence[:20] for sequence in TRAINING]
    pairs = build(name).fit_transform(list(zip(TRAINING, short, strict=True)), LABELS)
    parts = [build(name).fit_transform(part, LABELS) for part in (TRAINING, short)]
    np.testing.assert_array_equal(pairs, np.hstack(parts))


@pytest.mark.parametrize("name", peer.PLUGIN)
def test_conforms(name):
    check_plugin("encoder", name)


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(st.text("ACGTN", max_size=14) | st.text("AN", min_size=8, max_size=14))
def test_any_sequence_gives_finite_numbers_or_a_message(sequence):
    for name in peer.PLUGIN:
        try:
            with np.errstate(all="raise"):
                found = build(name).fit_transform([sequence, sequence[::-1]], [0, 1])
        except EpiframeError as error:
            assert "bases" in str(error)
        else:
            assert np.isfinite(found).all()


@pytest.mark.parametrize("name", ["Moran", "Geary"])
def test_a_property_that_does_not_vary_has_no_autocorrelation(name):
    assert not encode([build(name)], ["A" * 47, "CCCCNCCCCCCCCCC"])[0].any()


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("DAC", {"lag": 0}, "lag must be"),
        ("DCC", {"properties": "Roll"}, "two properties"),
        ("TAC", {"properties": ["Bendability (DNAse)"]}, "Did you mean 'Bendability-DNAse'"),
        ("PseDNC", {"properties": []}, "one or more"),
        ("PseDNC", {"table": {"flat": [1] * 16}}, "not all equal"),
        ("TPCP_type2", {"table": {"short": list(range(16))}}, "64 finite numbers"),
        ("Mismatch", {"m": 3}, "m must be"),
        ("ENAC", {"window": 30}, "needs at least 30"),
    ],
)
def test_bad_parameters(name, params, message):
    with pytest.raises(EpiframeError, match=message):
        build(name, **params).fit_transform(TESTING)


def own_table():
    values = np.random.default_rng(0).normal(30, 40, (2, 16)).round(2)
    return pd.DataFrame(values, pd.Index(["x", "y"], name="property"), word_names(2))


@pytest.mark.parametrize(
    ("file", "save"),
    [
        ("plain.csv", pd.DataFrame.to_csv),
        ("sheet.xlsx", pd.DataFrame.to_excel),
        ("comma.csv", lambda table, path: table.to_csv(path, sep=";", decimal=",")),
        ("indexed.csv", lambda table, path: table.reset_index().to_csv(path)),
        ("shuffled.tsv", lambda t, path: t.iloc[:, ::-1].assign(by="me").to_csv(path, sep="\t")),
        ("rna.csv", lambda t, path: t.rename(columns=lambda w: w.replace("T", "u")).to_csv(path)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_users_table_is_standardised_however_it_is_saved(file, save, tmp_path):
    save(table := own_table(), tmp_path / file)
    encoder = build("DPCP_type2", table=str(tmp_path / file))
    z = (table.T - table.T.mean()) / table.T.std()
    np.testing.assert_allclose(encoder.fit_transform(["ACT"])[0], z.T[["AC", "CT"]].stack(), 1e-6)
    assert encoder.names() == ["x_1", "x_2", "y_1", "y_2"]


def test_a_users_table_is_not_needed_again(tmp_path):
    own_table().to_csv(path := tmp_path / "own.csv")
    encoder = build("DACC").set_params(table=path)
    expected = encoder.transform(TESTING)
    path.unlink()
    model_file.write(clone(encoder), tmp_path / "model.skops")
    assert expected.shape == (3, 12)
    assert (model_file.read(tmp_path / "model.skops").transform(TESTING) == expected).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.T, "transpose"),
        (lambda table: table.drop(columns="CG"), "one column for each"),
        (lambda table: table.assign(CG=[1, None]), "line 3: y of CG is ''"),
        (lambda table: table.assign(CG=["1,234", 2]), "line 2: x of CG is '1,234'"),
        (lambda table: table.rename({"y": "x"}), "line 3: give this property a name"),
        (lambda table: table * 0 + 1, "line 2: x is the same for every word"),
    ],
)
def test_a_bad_table_is_named(change, message, tmp_path):
    change(own_table()).to_csv(path := tmp_path / "own.csv")
    with pytest.raises(EpiframeError, match=f"own.csv.*{message}"):
        build("DAC", table=path)


def test_a_damaged_knn_is_refused(tmp_path):
    encoder = build("KNN").fit(TRAINING, LABELS)
    encoder.labels_ = encoder.labels_ + 5
    model_file.write(encoder, tmp_path / "model.skops")
    with pytest.raises(EpiframeError, match="damaged"):
        model_file.read(tmp_path / "model.skops")
