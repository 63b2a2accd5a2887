"""Chooses the test rows. A split depends on the data, its own settings and the seed alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from epiframe.core.examples import Examples
from epiframe.errors import EpiframeError, require_integer, require_number, suggest
from epiframe.evaluation.folds import deal, groups_by_class
from epiframe.evaluation.related.relations import Relations

ENOUGH_TO_TEST = 50  # rows of each class, under which one hold-out gives way to folds
FALLBACK_FOLDS = 5


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Plan:
    folds: list[Fold]
    final: np.ndarray  # the rows that the saved model is fitted on
    groups: np.ndarray  # for each row; inner folds keep these together
    description: str
    dropped: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    leave_one_out: bool = False
    crossed: int = 0  # test rows that are directly related to one of their training rows
    test_groups: int = 0
    # Each row's group of related rows, also where the split ignores them.
    related: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def tested(self) -> np.ndarray:
        return np.concatenate([fold.test for fold in self.folds])


@dataclass(frozen=True)
class Split:
    name: str = "grouped"
    folds: int | None = None
    share: float = 0.2
    chromosomes: Sequence[str] | str | None = None

    def plan(self, dataset: Examples, seed: int) -> Plan:
        if self.folds is not None:
            require_integer("split.folds", self.folds, 2, 1000)
        require_number("split.share", self.share, 0.01, 0.9)
        relations = Relations(dataset)
        planner = _Planner(self, dataset, relations, seed)
        plan: Plan = getattr(planner, self.name)()
        if (
            plan.dropped.size
            and dataset.is_placed.all()
            and not all(dataset[plan.final].class_counts().values())
        ):
            raise EpiframeError(
                f"{len(plan.dropped):,} of {len(planner.train):,} training rows are related to "
                "test rows, which leaves too few to train on. To test on another cell type, use "
                "split=chromosome. A test set must not be a copy of the training set."
            )
        for fold in plan.folds:
            planner.require_every_side(fold.train, "training")
        planner.require_every_side(plan.tested, "test")
        if plan.leave_one_out:
            crossed = (np.bincount(relations.groups[plan.final]) > 1)[relations.groups[plan.final]]
        else:
            crossed = np.concatenate([relations.touching(f.test, f.train) for f in plan.folds])
        test_groups = len(np.unique(relations.groups[plan.tested]))
        return replace(
            plan, crossed=int(crossed.sum()), test_groups=test_groups, related=relations.groups
        )


class _Planner:
    """One method for each name of a split."""

    def __init__(self, split: Split, dataset: Examples, relations: Relations, seed: int) -> None:
        self.split, self.dataset, self.relations, self.seed = split, dataset, relations, seed
        self.train, self.own_test = (
            np.flatnonzero(~dataset.is_test),
            np.flatnonzero(dataset.is_test),
        )
        self.each_row = np.arange(len(dataset))
        self.sides, self.names = dataset.target.sides(dataset.labels), dataset.target.side_names

    def grouped(self) -> Plan:
        groups = self.relations.groups
        if self.split.folds or not self.own_test.size:
            return self._deal(groups, groups, "groups of related rows", self.split.folds)
        related = self.relations.touching(self.train, self.own_test)
        kept, dropped = self.train[~related], self.train[related]
        text = "the data set's own test rows, with no related row left in training"
        return Plan([Fold(kept, self.own_test)], kept, groups, text, dropped)

    def given(self) -> Plan:
        if not self.own_test.size:
            raise EpiframeError("split=given needs test rows: add dataset.test=..., or omit split.")
        text = "the data set's own test rows, with nothing dropped"
        # Validating on relatives would choose the members that memorise best.
        has_enough = self._units_by_class(groups := self.relations.groups).min() >= FALLBACK_FOLDS
        groups = groups if has_enough else self.each_row
        return Plan([Fold(self.train, self.own_test)], self.train, groups, text)

    def random(self) -> Plan:
        return self._deal(self.each_row, self.each_row, "rows", self.split.folds, fall_back=False)

    def jackknife(self) -> Plan:
        text = "each row in turn, with every other choice made beforehand on all rows"
        fold = Fold(self.train, self.train)
        return Plan([fold], self.train, self.each_row, text, leave_one_out=True)

    def chromosome(self) -> Plan:
        placed = self.dataset.is_placed
        if (unplaced := self.train[~placed[self.train]]).size:
            raise EpiframeError(
                f"split=chromosome needs coordinates, and {self.dataset.where(unplaced[0])} has "
                "none. Use split=grouped, which finds related rows by their sequences."
            )
        chromosomes, groups = self.relations.chromosome_groups(), self.relations.groups
        second_set = self.own_test.size and placed[self.own_test].all()
        if self.split.chromosomes is not None:
            plan = self._named_chromosomes(chromosomes)
        else:
            folds = self.split.folds or (self._most_folds(chromosomes) if second_set else None)
            plan = self._deal(chromosomes, groups, "chromosomes", folds)
        if not second_set:
            return plan
        folds_of_second, untested = [], self.own_test
        for train, _ in plan.folds:
            withheld = ~np.isin(chromosomes[untested], chromosomes[train])
            folds_of_second.append(Fold(train, untested[withheld]))
            untested = untested[~withheld]
        return replace(
            plan,
            folds=[fold for fold in folds_of_second if fold.test.size] or folds_of_second,
            description=f"the test set, on what training withheld: {plan.description}",
        )

    def _named_chromosomes(self, chromosomes: np.ndarray) -> Plan:
        if self.split.folds:
            raise EpiframeError("split.folds has no effect beside split.chromosomes: remove one.")
        names = [str(name) for name in np.atleast_1d(np.array(self.split.chromosomes, object))]
        withheld = np.zeros(len(self.train), bool)
        for name in names:
            if not (rows := self.relations.on_chromosome(name)).size:
                present = set(self.dataset.places.chrom[self.dataset.places.known])
                raise EpiframeError(f"No row is on chromosome '{name}'. {suggest(name, present)}")
            withheld |= np.isin(chromosomes[self.train], chromosomes[rows])
        fold = Fold(self.train[~withheld], self.train[withheld])
        return Plan([fold], fold.train, self.relations.groups, ", ".join(names))

    def _units_by_class(self, units: np.ndarray) -> np.ndarray:
        return groups_by_class(units[self.train], self.sides[self.train], len(self.names))

    def _rows_by_class(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount((own := self.sides[rows])[own >= 0], minlength=len(self.names))

    def require_every_side(self, rows: np.ndarray, role: str) -> None:
        if not (counts := self._rows_by_class(rows)).all():
            raise EpiframeError(
                f"The split leaves no {role} row of class '{self.names[counts.argmin()]}'. Add "
                "rows of that class that are unrelated to the others; a test set must not be a "
                "copy of the training set."
            )

    def _most_folds(self, units: np.ndarray) -> int:
        return int(np.clip(self._units_by_class(units).min(), 2, FALLBACK_FOLDS))

    def _deal(
        self,
        units: np.ndarray,
        groups: np.ndarray,
        unit_name: str,
        folds: int | None,
        fall_back: bool = True,
    ) -> Plan:
        """Hold out whole units: one share of them, or each of `folds` in turn."""
        rows, share, reason = self.train, self.split.share, ""
        labels = self.dataset.target.strata(self.dataset.labels[rows])
        if folds is None:
            held = deal(units[rows], labels, [1 - share, share], self.seed) == 1
            scarcest = self._rows_by_class(rows[held]).min()
            if scarcest >= (ENOUGH_TO_TEST if fall_back else 1):
                text = f"{held.mean():.0%} of the rows, chosen as whole {unit_name}"
                text = f"a random {held.mean():.0%} of the rows" if unit_name == "rows" else text
                return Plan([Fold(rows[~held], rows[held])], rows[~held], groups, text)
            folds = self._most_folds(units) if unit_name == "chromosomes" else FALLBACK_FOLDS
            whose = " of a class" * (self.dataset.target.task == "classification")
            reason = f" (one hold-out would test too few rows{whose})"
        counts = self._units_by_class(units)
        if counts.min() < folds:
            remedy = "Add rows, check that class's label for a slip, or set a smaller split.folds."
            if len(self.names) > 2 and all(map(str.isdecimal, self.names)):
                remedy += " If the labels are counts, set dataset.task=regression."
            if (
                units is self.relations.groups
                and self._rows_by_class(rows)[counts.argmin()] >= folds
            ):
                remedy = self._why_related()
            raise EpiframeError(
                f"Too few {unit_name} for {folds} folds: class "
                f"'{self.names[counts.argmin()]}' has {counts.min()}. {remedy}"
            )
        fold_of_row = deal(units[rows], labels, [1] * folds, self.seed)
        parts = [
            Fold(rows[fold_of_row != f], rows[fold_of_row == f]) for f in np.unique(fold_of_row)
        ]
        return Plan(parts, rows, groups, f"{len(parts)} folds of {unit_name}{reason}")

    def _why_related(self) -> str:
        sizes = np.bincount(self.relations.groups)
        who = f"All {sizes.max():,}" if len(sizes) == 1 else f"{sizes.max():,} of the"
        return (
            f"{who} rows form one group, because {', or '.join(self.relations.reasons())}. A test "
            "on some of them would reward a model for recognising the others. Add rows from "
            "unrelated elements. If you only need to predict new variants of these same elements, "
            "use split=random, whose scores hold for nothing else."
        )
