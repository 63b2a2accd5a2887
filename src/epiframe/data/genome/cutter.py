"""Gives rows their DNA from a genome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.core.places import Place, Places
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.data.genome.decoy import DecoyGenome
from epiframe.data.genome.windows import Genome, cut_distinct, flanked, is_present, why_missing
from epiframe.data.limits import require_room
from epiframe.errors import EpiframeError, Remedy

LONGEST_WINDOW = 10_000_000
SKIP = Remedy("drop such rows", "missing", "skip")
SKIPPED = "the genome or a track lacks, or that have no coordinates"


def require_sequences(rows: Examples) -> Examples:
    if not rows.n_parts:
        raise EpiframeError(
            f"{rows.origin(0) or rows.where(0)} has coordinates but no sequence.",
            Remedy("cut it from a genome", "genome", "FILE"),
        )
    return rows


def placed(rows: Examples, skip_missing: bool) -> Examples:
    """Less those that leave out a coordinate, such as a gene's start site."""
    if (known := rows.is_placed).all():
        return rows
    if not skip_missing:
        raise unplaced(rows.where(known.argmin()))
    return rows[known]


def unplaced(where: str) -> EpiframeError:
    return EpiframeError(f"{where} has no coordinates, or leaves one out.", SKIP)


def wrong_assembly(where: str, place: Place, reason: str) -> EpiframeError:
    return EpiframeError(f"{where}: {place} {reason}. That usually means the wrong assembly.", SKIP)


@dataclass
class Cutter:
    """A row that has DNA of its own keeps it, and takes only flanks; a decoy replaces it."""

    genome: Genome
    widths: Sequence[int] | None  # one, or one for each part; none cuts the elements as they are
    skip_missing: bool
    resizes: bool = True  # whether the widths hold for rows that have DNA of their own, too
    _edited: int = 0  # sequences so far that differ from the genome
    _first_edited: str = ""

    def __call__(self, rows: Examples) -> Examples:
        """The rows with their sequences, less those that are skipped."""
        if not rows.places.shape[1]:
            rows = replace(rows, places=Places.nowhere(len(rows), rows.n_parts or 1))
        windows, present = self.windows(rows), is_present(self.genome, rows.places)
        has_dna = rows.n_parts == windows.shape[1] and not isinstance(self.genome, DecoyGenome)
        needed = np.ones(windows.shape, bool)
        if has_dna:
            needed = (rows.lengths() != windows.lengths) & bool(self.widths and self.resizes)
        if (long := needed & present & (windows.lengths > LONGEST_WINDOW)).any():
            raise EpiframeError(
                f"{rows.places[long].at(0)} is longer than the limit of {LONGEST_WINDOW:,} bases.",
                Remedy("cut shorter windows", "window", "LENGTH"),
            )
        found, index = cut_distinct(self.genome, windows[needed & present], require_room)
        parts = np.full(windows.shape, -1)
        parts[needed & present] = index
        blank = np.append(found.unknown() == found.lengths, True)[parts] & needed
        if blank.any() and not self.skip_missing:
            raise self._missing(rows, *np.argwhere(blank)[0])
        kept = ~blank.any(axis=1)
        rows, windows, parts, needed = rows[kept], windows[kept], parts[kept], needed[kept]
        if has_dna:
            return self._keeping_dna(rows, windows, found, parts, needed, present[kept])
        sequences, parts = found.distinct(parts)
        return replace(rows, sequences=sequences, parts=parts, windows=windows)

    def windows(self, rows: Examples) -> Places:
        if not self.widths:
            return rows.places
        widths = [self.widths[min(i, len(self.widths) - 1)] for i in range(rows.places.shape[1])]
        return rows.centred(widths)

    def bases(self, rows: Examples) -> np.ndarray:
        """About how many each row will have."""
        return np.maximum(self.windows(rows).lengths.sum(axis=1), rows.lengths().sum(axis=1))

    def report(self) -> None:
        if self._edited:
            progress.note(
                f"{self._edited:,} sequences differ from {self.genome.name} at their coordinates, "
                f"first {self._first_edited}. Their own DNA is used, not the genome's."
            )

    def _keeping_dna(
        self,
        rows: Examples,
        windows: Places,
        found: Sequences,
        parts: np.ndarray,
        resized: np.ndarray,
        present: np.ndarray,
    ) -> Examples:
        own = rows.spans.centred(rows.lengths())
        theirs, index = cut_distinct(self.genome, own[present])
        edited = present.copy()
        edited[present] = theirs.hashes()[index] != rows.sequences.hashes()[rows.parts[present]]
        if edited.any():
            self._edited += int(edited.sum())
            self._first_edited = self._first_edited or rows.where(edited.any(axis=1).argmax())
        spliced = edited & resized
        dna, spans, wanted = (
            rows.sequences[rows.parts[spliced]],
            rows.spans[spliced],
            windows[spliced],
        )
        wide = flanked(
            self.genome, spans, dna, flanks := wanted.lengths + abs(dna.lengths - spans.lengths)
        )
        shift = np.where(spans.strand == "-", spans.end - wanted.end, wanted.start - spans.start)
        starts = wide.bounds[:-1] + flanks + shift + (dna.lengths - spans.lengths) // 2
        pieces = [found, rows.sequences, wide.windows(starts, wanted.lengths)]
        firsts = bounds_of([len(piece) for piece in pieces])
        parts = np.where(resized, parts, firsts[1] + rows.parts)
        parts[spliced] = np.arange(firsts[2], firsts[3])
        sequences, parts = Sequences.concatenate(pieces).distinct(parts)
        windows = windows.where(resized, own).where(rows.places.known, rows.places)
        return replace(rows, sequences=sequences, parts=parts, windows=windows)

    def _missing(self, rows: Examples, row: int, part: int) -> EpiframeError:
        if not rows.is_placed[row]:
            return unplaced(rows.where(row))
        place = rows.places.at(row, part)
        reason = why_missing(self.genome, place) or f"has only unknown bases in {self.genome.name}"
        return wrong_assembly(rows.where(row), place, reason)
