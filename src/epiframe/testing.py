"""Conformance checks for plugins. Each raises an AssertionError that says what to change.

def test_my_encoder():
    epiframe.testing.check_plugin("encoder", "my_encoder")
"""

import pickle
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from epiframe import plugins
from epiframe.core.examples import Examples
from epiframe.core.measurement import Measurement
from epiframe.core.metrics import ranking
from epiframe.core.protocols import (
    LeavesOwnLabelOut,
    NamesColumns,
    ReadsSequences,
    SharesValidation,
    offers,
    space_of,
)
from epiframe.core.rows import Place, Row
from epiframe.core.sequences import Sequences
from epiframe.data.load import load
from epiframe.encoders.batch import learns, reads_rows
from epiframe.encoders.features import Features, fit_encoder
from epiframe.errors import EpiframeError
from epiframe.learners.fitting import serves
from epiframe.model import model_file
from epiframe.training.combining import members_used
from epiframe.training.members import Task

_ROWS = 240


def check_plugin(kind: str, name: str, params: Mapping[str, Any] | None = None) -> None:
    """Check an installed plugin. `kind` is "dataset", "encoder", "model" or "ensemble"."""
    plugin = plugins.find(kind, name)
    _require(plugin.summary(), "needs a docstring, which `epiframe plugins` shows")
    if kind == "dataset":
        check_dataset(name, params)
    else:
        check = {"encoder": check_encoder, "model": check_learner, "ensemble": check_ensemble}[kind]
        check(plugin.build(params or {}, random_state=0))


def check_dataset(name: str, params: Mapping[str, Any] | None = None) -> None:
    first, second = (load(name, params or {})[0] for _ in range(2))
    _require(first.digest() == second.digest(), "gives other rows each time; seed it")
    _require(all(first.class_counts().values()), "declares a class that no row has")
    placed = {len(row.places) for row in first.rows} - {0}
    _require(
        placed <= {first.elements.shape[1]}, "must give a row one place for each part, or none"
    )


def check_encoder(encoder: Any) -> None:
    rows = _pairs() if reads_rows(encoder) else _rows(classes=2)
    _check_parameters(encoder)

    def matrix(encoders: list[Any], subset: Examples = rows) -> np.ndarray:
        try:
            return Features(subset, both_strands=False).matrix(encoders, subset)
        except EpiframeError as error:
            raise AssertionError(f"The plugin fails on DNA with a few Ns: {error}") from error

    fitted = fit_encoder(encoder, rows)
    X = matrix(fitted)
    _require(X.ndim == 2 and len(X) == len(rows), "must give one row for each sequence")
    _require(np.isfinite(X).all() and X.std(axis=0).any(), "must give finite, varying numbers")
    _require_close(matrix(fitted, rows[5:6]), X[5:6], "lets other rows change a row's vector")
    _require_close(matrix(fit_encoder(encoder, rows)), X, "is not repeatable")
    if not learns(encoder):
        some = rows[:20] if reads_rows(encoder) else list(rows.sequences[:20])
        other = clone(encoder).fit(some, rows.labels[:20])
        _require_close(matrix([other]), X, "learns from the data, but does not say so")
    if offers(encoder, LeavesOwnLabelOut):
        features = Features(rows, both_strands=False)
        flipped = replace(rows, labels=rows.labels ^ (np.arange(len(rows)) == 0))
        own, changed = (features.training_matrix(encoder, each)[1][:1] for each in (rows, flipped))
        _require_close(changed, own, "lets a training row's own label into its vector")
    if offers(fitted[0], NamesColumns):
        names = fitted[0].get_feature_names_out()
        _require(len(set(names)) == len(names) == X.shape[1], "needs one distinct name a column")
    _check_storage(fitted, matrix)


def check_learner(learner: Any) -> None:
    _check_parameters(learner)
    for task in _tasks_for(learner):
        noise = np.random.default_rng(0).normal(size=(_ROWS, 8))
        X = (noise + 2.5 * (task.rows.labels[:, None] == np.arange(8) % 4)).astype(np.float32)
        if offers(learner, ReadsSequences):
            X = _with_sites(task.rows)
        _check_classifier(learner, X, task)
        if offers(learner, SharesValidation) and not task.target.regression:
            found = learner.cross_validator(_given(X), task.rows.labels, task.folds, task.weights)(
                [{}]
            )
            _check_probabilities(found[0], task.rows)


def check_ensemble(ensemble: Any) -> None:
    _check_parameters(ensemble)

    for task in _tasks_for(ensemble):
        noise = np.random.default_rng(0).normal(size=(_ROWS, 5, classes := len(task.rows.classes)))
        if task.target.regression:
            probabilities = task.values[:, None, None] + noise / 3
        else:
            odds = np.exp(noise + 2.5 * np.eye(classes)[task.rows.labels][:, None])
            probabilities = odds / odds.sum(axis=2, keepdims=True)
        for members in ([0], [0, 0, 0], [0, 1, 2, 3, 4]):
            _check_classifier(ensemble, probabilities[:, members], task)


def _check_parameters(component: Any) -> None:
    _require(hasattr(component, "get_params"), "needs get_params; inherit from BaseEstimator")
    try:
        clone(component)
    except (RuntimeError, TypeError) as error:
        raise AssertionError(f"The plugin must store its parameters unchanged: {error}") from error
    for group in space_of(component):
        unknown = set(group) - set(component.get_params())
        _require(not unknown, f"has {unknown} in its space, but not among its parameters")


def _check_classifier(estimator: Any, X: np.ndarray, task: Task) -> None:
    held, before = task.held_out[0], X.copy()
    train, fit = X[~held], partial(task[~held].fit, metric=task.target.metric_for(None))
    fitted = fit(estimator, _given(train))
    _require((train == before[~held]).all(), "changes its input, which other members share")
    unseen = X[held][:, members_used(fitted, X.shape[1])] if X.ndim == 3 else X[held]
    found = np.asarray(fitted.predict_proba(_given(unseen)))
    _check_probabilities(found, task.rows[held])
    _require_close(
        fitted.predict_proba(_given(unseen[:1])), found[:1], "lets other rows change a row's score"
    )
    again = fit(estimator, _given(train)).predict_proba(_given(unseen))
    _require_close(again, found, "is not repeatable; take a random_state parameter and use it")
    _check_storage(fitted, lambda stored: stored.predict_proba(_given(unseen)))


def _check_probabilities(found: np.ndarray, rows: Examples) -> None:
    _require(np.shape(found) == (len(rows), len(rows.classes)), "must give rows x classes")
    if rows.target.task == "regression":
        return _require(ranking("pearson", rows.labels, found) > 0.6, "misses an easy measurement")
    _require((found >= 0).all() and np.allclose(found.sum(axis=1), 1), "must give probabilities")
    learned = ranking("auroc", rows.labels, found) > 0.8
    _require(learned, "cannot separate easy classes; are its columns in the labels' order?")


def _check_storage(fitted: Any, use: Callable[[Any], np.ndarray]) -> None:
    expected = use(fitted)
    _require_close(
        use(pickle.loads(pickle.dumps(fitted))), expected, "changes when sent to workers"
    )
    with tempfile.TemporaryDirectory() as folder:
        model_file.write(fitted, path := Path(folder) / "model.skops")
        try:
            stored = model_file.read(path)
        except EpiframeError as error:
            raise AssertionError(
                "The plugin does not load from a model file. Store plain arrays, or list the "
                f"types that it holds in `trusted_types`. {error}"
            ) from error
    _require_close(use(stored), expected, "changes when saved and loaded")


def _rows(classes: int) -> Examples:
    rng = np.random.default_rng(0)
    letters = rng.choice(list("ACGTN"), (_ROWS, 120), p=[0.245] * 4 + [0.02])
    rows = (
        Row(str(i), ("".join(row),), str(i % classes), (Place("1", i * i, i * i + 120),))
        for i, row in enumerate(letters)
    )
    return Examples.from_rows(rows).labelled([str(label) for label in range(classes)])


def _with_sites(rows: Examples) -> np.ndarray:
    """Their sequences, each with three copies of its class's own site."""
    sites = np.array(["AAAATTTAAATA", "CCGCCGGCGCCC", "GATGAGTCAGTG"])[rows.labels.astype(int)]
    pieces = ((text[:10], text[22:50], text[62:90], text[102:]) for text in rows.part(0))
    return np.array([site.join(own) for site, own in zip(sites, pieces, strict=True)], object)


def _given(X: np.ndarray) -> Any:
    """As a run gives it to a learner."""
    return [Sequences.of(X)] if X.dtype == object else X


def _pairs() -> Examples:
    """Rows with all that a row can hold: two sequences, their places, and a numeric column."""
    rows = _rows(classes=2).rows
    pairs = (
        row._replace(
            sequences=row.sequences + other.sequences,
            places=row.places + other.places,
            columns={"signal": float(i % 7)},
        )
        for i, (row, other) in enumerate(zip(rows, rows[::-1], strict=True))
    )
    found = Examples.from_rows(pairs).labelled(["0", "1"])
    return replace(found, activity=found.numbers["signal"], abc=found.numbers["signal"] / 10)


def _tasks_for(estimator: Any) -> list[Task]:
    """Two classes, three, and a measurement, as far as it serves them."""
    rows = (three := _task(3)).rows
    rows = replace(rows, labels=1.0 * rows.labels, target=Measurement(("y",)).prepared(rows.labels))
    tasks = [_task(2), three, replace(three, rows=rows)]
    return [task for task in tasks if serves(estimator, task.target.regression)]


def _task(classes: int) -> Task:
    rows, groups = _rows(classes), np.arange(_ROWS) // 6
    return Task(rows, Features(rows, both_strands=False), groups, groups % 4, np.ones(_ROWS))


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise AssertionError(f"The plugin {fault}.")


def _require_close(found: np.ndarray, expected: np.ndarray, fault: str) -> None:
    _require(found.shape == expected.shape and np.allclose(found, expected, atol=1e-5), fault)
