"""Gives rows what no single line of their file holds: tracks' means, activity and the ABC score."""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from tempfile import TemporaryFile

import numpy as np

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.core.rows import part_prefixes
from epiframe.data.activity import abc_scores, activity_of, genes_of, usual_activity
from epiframe.data.delimited.header import column_named
from epiframe.data.genome.cutter import placed, wrong_assembly
from epiframe.data.genome.windows import Measured, is_present, refuse_grch38, why_missing
from epiframe.data.opening import File
from epiframe.data.tracks import ENDLESS, Tracks, named_tracks, read_track
from epiframe.errors import EpiframeError, Remedy, require_choice

_AROUND_A_SITE = 1000  # bases over which signal is taken for a single base, such as a TSS
_UNLIKE = 4  # times as much, or as little, as in training


@dataclass(frozen=True)
class Signals:
    """What was added to a model's training rows, and must be added to new ones."""

    tracks: tuple[str, ...] = ()  # their names
    activity: tuple[str, ...] | None = ()  # the numbers that it is made of; None to choose them
    window: int | None = None  # bases around a single element's centre; None for the element
    levels: Mapping[str, float] = field(default_factory=dict)  # each track's mean
    candidates: float = 0  # of a gene, on average

    def columns(self, parts: int) -> list[str]:
        return [prefix + name for name in self.tracks for prefix in part_prefixes(parts)]

    def matched(self, tracks: Tracks) -> dict[str, File]:
        """A file for each track. Files are told apart by name, and never by their order."""
        named = named_tracks(tracks)
        if len(named) == len(self.tracks) == 1 and not isinstance(tracks, Mapping):
            return dict(zip(self.tracks, named.values(), strict=True))
        named = {name.casefold(): path for name, path in named.items()}
        if lacking := [name for name in self.tracks if name.casefold() not in named]:
            raise EpiframeError(
                f"The model reads the track{'s' * (len(self.tracks) > 1)} "
                f"{', '.join(self.tracks)}, and no file is named for '{lacking[0]}'.",
                Remedy("give that signal in these rows' cell type", "tracks", f"{lacking[0]}=FILE"),
            )
        return {name: named[name.casefold()] for name in self.tracks}

    def note_differences(self, trained: "Signals") -> None:
        for name, level in self.levels.items():
            if _are_unlike(level, usual := trained.levels[name]):
                progress.note(
                    f"The track '{name}' averages {level:.3g} over these rows, and {usual:.3g} in "
                    "training. Check that it is the same assay, normalised in the same way."
                )
        if _are_unlike(self.candidates, trained.candidates):
            progress.note(
                f"A gene has {self.candidates:,.0f} candidates here on average, and had "
                f"{trained.candidates:,.0f} in training. The ABC score is a share of them, so the "
                "scores rank a gene's candidates, but are not probabilities."
            )


def _are_unlike(one: float, other: float) -> bool:
    return max(one, other) > _UNLIKE * min(one, other)


def with_signals(
    rows: Examples,
    files: Mapping[str, File],
    wanted: Signals,
    skip_missing: bool,
    assembly: str | None = None,
    genome: Measured | None = None,
) -> tuple[Examples, Signals]:
    """All of a cell type's rows at once, less those that are skipped."""
    if files:
        rows = placed(rows, skip_missing)
        rows = _with_tracks(rows, files, wanted.window, skip_missing, assembly, genome)
    first = part_prefixes(rows.places.shape[1] or 1)[0]
    own = {name: first + name for name in files}  # on the enhancer, of a pair
    levels = {name: float(abs(rows.numbers[column]).mean()) for name, column in own.items()}
    if (activity := wanted.activity) is None:
        activity = usual_activity(rows.numbers, [*own.values()])
    for name in (activity := tuple(own.get(name, name) for name in activity)):
        require_choice("track or numeric column for dataset.activity:", name, rows.numbers)
    signals = Signals(tuple(files), activity, wanted.window, levels)
    if activity:
        rows = replace(rows, activity=activity_of([rows.numbers[name] for name in activity]))
    if activity and rows.places.shape[1] == 2:
        genes, scores = genes_of(rows), np.where(rows.is_placed, rows.activity, 0)
        scores = np.where(rows.is_placed, abc_scores(scores, rows.distances(), genes), np.nan)
        rows = replace(rows, abc=scores)
        signals = replace(signals, candidates=len(rows) / int(genes.max() + 1))
    return rows, signals


def _with_tracks(
    rows: Examples,
    files: Mapping[str, File],
    window: int | None,
    skip_missing: bool,
    assembly: str | None,
    genome: Measured | None,
) -> Examples:
    if not len(places := rows.places):
        raise EpiframeError("No row has the coordinates that a track needs.")
    spans = rows.centred([window]) if window else places
    index = spans.numbered()
    examples = np.empty(index.max() + 1, np.int64)
    examples[index.ravel()] = np.arange(index.size)
    elements, spans = places.reshape(-1)[examples], spans.reshape(-1)[examples]
    spans = spans.where(spans.lengths > 1, spans.centred(_AROUND_A_SITE))
    numbers, kept, seen = dict(rows.numbers), np.ones(len(rows), bool), [genome] if genome else []
    for name, path in files.items():
        with progress.task(f"Reading the track {name}"):
            chromosomes, means = read_track(path, replace(spans, start=spans.start.clip(0)))
        refuse_grch38(chromosomes, assembly)
        for other in seen:
            _require_one_assembly(chromosomes, other, set(elements.chrom))
        seen.append(chromosomes)
        if not (present := is_present(chromosomes, elements)[index]).all() and not skip_missing:
            place = places.at(*(at := np.argwhere(~present)[0]))
            raise wrong_assembly(rows.where(at[0]), place, str(why_missing(chromosomes, place)))
        if not (kept := kept & present.all(axis=1)).any():
            raise EpiframeError(f"No row lies in {path}. Are both on one assembly?")
        for prefix, column in zip(part_prefixes(places.shape[1]), means[index].T, strict=True):
            if numbers.setdefault(prefix + name, column) is not column:
                raise EpiframeError(f"'{prefix}{name}' is a column and a track. Rename the track.")
    return replace(rows, numbers=numbers)[slice(None) if kept.all() else kept]


def _require_one_assembly(one: Measured, other: Measured, chromosomes: Iterable[str]) -> None:
    for chrom in sorted(chromosomes):
        sizes = one.length(chrom) or ENDLESS, other.length(chrom) or ENDLESS
        if min(sizes) < max(sizes) < ENDLESS:
            raise EpiframeError(
                f"{one.name} and {other.name} are on different assemblies: {chrom} has "
                f"{sizes[0]:,} bases in one, and {sizes[1]:,} in the other."
            )


def supplied(
    batches: Iterable[Examples], trained: Signals, files: Mapping[str, File], skip_missing: bool
) -> Iterator[Examples]:
    """Numbered batches, with what a model's training rows had.

    A gene's candidates may lie anywhere in the file, so the batches wait on disk, and only their
    outlines are held until all have been read.
    """
    with TemporaryFile() as waiting:
        outlines = []
        for batch in batches:
            pickle.dump(batch, waiting)
            outlines.append(outline(batch))
        count, outlines = len(outlines), [Examples.concatenate(outlines)]
        rows, found = with_signals(outlines.pop(), files, trained, skip_missing)
        found.note_differences(trained)
        waiting.seek(0)
        yield from filter(len, (filled(pickle.load(waiting), rows) for _ in range(count)))


def outline(rows: Examples) -> Examples:
    """All that `with_signals` reads."""
    name = column_named(rows.others, "cell_type")
    kept = ("ids", "origins", "lines", "row_numbers", "places", "summits", "numbers")
    others = {name: rows.others[name]} if name else {}
    return Examples.of(len(rows), others=others, **{key: getattr(rows, key) for key in kept})


def filled(batch: Examples, outlines: Examples) -> Examples:
    """With what was added to its outline, and without the rows that were skipped."""
    own = outlines[
        slice(*np.searchsorted(outlines.row_numbers, batch.row_numbers[[0, -1]] + [0, 1]))
    ]
    if len(own) < len(batch):
        batch = batch[np.isin(batch.row_numbers, own.row_numbers)]
    return replace(batch, numbers=own.numbers, activity=own.activity, abc=own.abc)
