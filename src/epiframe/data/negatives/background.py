"""Draws a negative window for each positive, alike in chromosome, GC and repeat share."""

from collections.abc import Sequence

import numpy as np

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.core.places import Place
from epiframe.data.genome.cutter import Cutter
from epiframe.data.genome.intervals import by_chromosome
from epiframe.data.genome.windows import is_present
from epiframe.data.negatives import background_kernels as kernels
from epiframe.data.negatives.background_sampler import Sampler, raw_letters
from epiframe.errors import EpiframeError


def draw_background(
    positives: Examples,
    others: Sequence[Examples],
    excluded: Sequence[Place],
    cutter: Cutter,
    seed: int,
) -> list[Place]:
    """Windows with no unknown base, clear of all these rows, of `excluded` and of each other."""
    assert cutter.widths
    genome, width, rng = cutter.genome, cutter.widths[0], np.random.default_rng(seed)
    if width > kernels.LONGEST:
        raise EpiframeError(
            f"Negatives are drawn for windows of up to {kernels.LONGEST:,} bases. "
            "Set a smaller dataset.window, or give dataset.negative."
        )
    windows, wanted = _describe(positives, cutter)
    sets = (positives, *others)
    used = [place for rows in sets for place in (*rows.places, *cutter.windows(rows))]
    used_on, excluded_on = _spans(used), _spans(excluded)
    drawn: dict[int, Place] = {}
    found = np.zeros_like(wanted)
    # The longest chromosome comes last, and takes those for which a small contig had no room.
    queue = sorted(
        by_chromosome(windows).items(),
        key=lambda item: (genome.length(windows[item[1][0]].chrom), len(item[1]), item[0]),
    )
    homeless: list[int] = []
    with progress.task("Drawing negatives", len(windows)) as advance:
        for key, own in queue:
            chrom = windows[own[0]].chrom
            members = rng.permutation(own + homeless if key == queue[-1][0] else own)
            sampler = Sampler(genome, chrom, width, used_on[key], excluded_on.get(key), rng)
            starts, found[members] = sampler.match(wanted[members])
            for index, start in zip(members.tolist(), starts.tolist(), strict=True):
                if start >= 0:
                    drawn[index] = Place(chrom, start, start + width, windows[index].strand)
            homeless += [index for index in own if index not in drawn]
            advance(len(own))
    if len(drawn) < len(windows):
        raise EpiframeError(
            f"{genome.name} has room for only {len(drawn):,} of {len(windows):,} negatives, clear "
            "of gaps, positives and dataset.exclude. Give dataset.negative, fewer positives or a "
            "smaller dataset.window."
        )
    if drawn:
        _report(wanted, found, len(homeless))
    return [drawn[index] for index in sorted(drawn)]


def _describe(rows: Examples, cutter: Cutter) -> tuple[list[Place], np.ndarray]:
    """The windows of the rows that the genome holds, in its order, and their bins."""
    windows, bins = [], []
    places, own = list(rows.places), list(cutter.windows(rows))
    present = is_present(cutter.genome, rows.places[:, 0])
    for row in sorted(range(len(rows)), key=places.__getitem__):
        if present[row]:
            letters = raw_letters(cutter.genome, *own[row][:3])
            ((gc, repeat, unknown),) = kernels.make_up(letters, len(letters), 1).tolist()
            if unknown < len(letters):
                windows.append(own[row])
                bins.append((gc, repeat))
                continue
        if not cutter.skip_missing:
            cutter(rows[row : row + 1])  # which says what is wrong
    return windows, np.array(bins, np.int64).reshape(-1, 2)


def _spans(places: Sequence[Place]) -> dict[str, np.ndarray]:
    return {
        key: np.array([places[i][1:3] for i in own]) for key, own in by_chromosome(places).items()
    }


def _report(wanted: np.ndarray, found: np.ndarray, moved: int) -> None:
    scale = [kernels.GC_BINS - 1, kernels.REPEAT_BINS - 1]
    (gc, repeats), (their_gc, their_repeats) = (
        found.mean(axis=0) / scale,
        wanted.mean(axis=0) / scale,
    )
    progress.note(
        f"Drew {len(found):,} negatives with {gc:.1%} GC and {repeats:.0%} soft-masked repeats; "
        f"the positives have {their_gc:.1%} and {their_repeats:.0%}."
        + (f" {moved:,} lie on another chromosome, as theirs had no room." if moved else "")
    )
