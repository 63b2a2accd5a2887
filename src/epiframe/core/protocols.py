"""Every optional hook of a plugin. It needs none, and inherits none: it only has the names.

A flag is a class attribute that is set to True. docs/reference/plugins.md lists the same hooks.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeGuard, TypeVar, cast

import numpy as np

Space = Sequence[Mapping[str, Sequence[Any]]]  # groups of parameters to tune, each a small grid
Candidate = dict[str, Any]  # values for some of them
Hook = TypeVar("Hook")


def offers(plugin: Any, hook: type[Hook]) -> TypeGuard[Hook]:
    """Like `isinstance`, which takes tens of microseconds on a protocol, and ignores a False."""
    for name in _names(cast(Any, hook)):
        if (value := getattr(plugin, name, None)) is None or value is False:
            return False
    return True


@cache
def _names(hook: Any) -> tuple[str, ...]:
    own = vars(hook)
    return tuple(name for name in (*own.get("__annotations__", ()), *own) if name[0] != "_")


def space_of(plugin: Any) -> Space:
    return plugin.space if offers(plugin, Tunable) else ()


class Tunable(Protocol):
    space: Space


class ChecksState(Protocol):
    def check_state(self) -> None:
        """Raises if attributes that were read from a model file do not fit together."""


class TrustsTypes(Protocol):
    trusted_types: Sequence[str]  # other libraries' types that it stores, which skops distrusts


class Downloads(Protocol):
    """A data set's files, for `epiframe fetch`."""

    downloads: Mapping[str, Any]


# Encoders


class HasWidth(Protocol):
    def width(self) -> int:
        """The number of columns. Called before any work, so it also checks the parameters."""


class EncodesCounts(Protocol):
    def width(self) -> int: ...
    def encode(self, counts: Any) -> np.ndarray:
        """The matrix for a chunk of sequences, whose counting all such encoders share."""


class NamesColumns(Protocol):
    def get_feature_names_out(self) -> np.ndarray: ...


class ReadsRows(Protocol):
    reads_rows: bool  # it takes `Examples`, with coordinates and numbers, in place of strings


class IgnoresDna(Protocol):
    def columns_read(self) -> Sequence[str]:
        """If it reads rows, but no DNA: once fitted, the user's columns that it needs."""


class Aligned(Protocol):
    aligned: bool  # it has columns for each position, so `fit` must see each part's length


class PoolsStrands(Protocol):
    pools_strands: bool  # the mean of two strands' vectors is a vector too, as that of counts is


class IgnoresStrand(Protocol):
    ignores_strand: bool  # a sequence and its reverse complement get the same vector


class EncodesChanges(Protocol):
    """If it ignores the strand: the matrix for sequences that share most of their bases."""

    def encode_windows(self, codes: Any, starts: Any, width: int) -> np.ndarray: ...
    def encode_mutants(self, sequences: Any, rows: Any, offsets: Any, alts: Any) -> np.ndarray: ...


class LeavesOwnLabelOut(Protocol):
    leaves_own_label_out: bool  # `fit_transform` keeps each row's label out of its own vector


class Joins(Protocol):
    def components(self) -> list[Any]:
        """The encoders that it is made of."""

    def transform(self, rows: Any, features: Any) -> np.ndarray: ...


class ForTrees(Protocol):
    def for_trees(self) -> Any:
        """An encoder with fewer columns that offers a decision tree the same splits."""


class ForDistances(Protocol):
    def for_distances(self) -> Any:
        """An encoder with fewer columns and the same distances between rows."""


class Factored(Protocol):
    def factors(self, counts: Any) -> Any:
        """The same features as k-mer counts, a scale and extra columns; or None."""


# Learners


class ReadsSequences(Protocol):
    reads_sequences: bool  # it takes no encoder: X is a list with one `Sequences` for each part


class Asked(NamedTuple):
    """One of several targets."""

    y: np.ndarray
    weights: np.ndarray  # 0 in a gap
    columns: int  # of `predict_proba`: its classes, or 1 for a measurement


class FitsTogether(Protocol):
    def fit_together(self, X: Any, asked: Sequence[Asked], both_strands: bool) -> list[Any]:
        """If it reads sequences: from one fit, something with `predict_proba` for each target."""


class TreeBased(Protocol):
    tree_based: bool


class DistanceBased(Protocol):
    distance_based: bool


class StatesCost(Protocol):
    def seconds_to_fit(self, rows: float, columns: float) -> float:
        """A first guess for one thread. Where it reads sequences, a column is a base."""


class SharesValidation(Protocol):
    def cross_validator(
        self, X: Any, y: Any, folds: Any, sample_weight: Any = None
    ) -> Callable[[list[Candidate]], np.ndarray]:
        """A function from candidates to their out-of-fold probabilities."""


class FitsSubsets(Protocol):
    """What `cross_validator` returns."""

    def fitted_on(self, subsets: list[np.ndarray], candidates: list[Candidate]) -> np.ndarray:
        """Candidates x subsets x rows x classes: each subset's fit ranks the rows outside it."""


class LeavesOneOut(Protocol):
    def leave_one_out(self, X: Any, y: Any, sample_weight: Any, folds: Any) -> np.ndarray:
        """Each row's probabilities from a fit on all the others."""


class ScoresWindows(Protocol):
    def predict_proba_windows(
        self, words: Any, length: int, step: int, scale: Any, extra: Any
    ) -> np.ndarray:
        """A scan's windows, from an encoder's factors."""


class Slides(Protocol):
    def predict_proba_sliding(self, codes: Any, starts: Any, width: int) -> np.ndarray:
        """If it reads sequences: a scan's windows, from the base codes that they lie in."""


class ScoresChanges(Protocol):
    def predict_proba_mutants(
        self, parts: Any, rows: Any, part: Any, offsets: Any, alts: Any
    ) -> np.ndarray:
        """If it reads sequences: the rows' probabilities after each single-base change alone."""


# Ensembles


class ChoosesMembers(Protocol):
    members_: Sequence[int]  # only these are refitted, and given to `predict_proba`


class LimitsMembers(Protocol):
    most_members: int  # a budget leaves time to refit so many


class DescribesMembers(Protocol):
    def describe_members(self) -> Mapping[str, Any]:
        """More columns for members.tsv and MLflow."""
