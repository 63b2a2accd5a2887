"""Peaks that lie at the same place: in several named files, or among positives and negatives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.texts import objects
from epiframe.data.source import BED_WINDOW


def united(files: Sequence[Examples]) -> Examples:
    """With a label for each file: 1 if one of its peaks overlaps the row's, else 0.

    Overlapping peaks of different files are one row, centred between them, if one window holds
    their summits. A summit alone is taken to be half a window wide.
    """
    rows = Examples.concatenate(files)
    file, peaks = np.repeat(np.arange(len(files)), [*map(len, files)]), rows.places[:, 0]
    centres, (window,) = np.where(rows.summits < 0, peaks.middle, rows.summits), BED_WINDOW
    offsets = peaks.offsets()
    starts = offsets + np.minimum(peaks.start, centres - window // 4)
    ends = offsets + np.maximum(peaks.end, centres + window // 4)
    firsts, first, seen = np.arange(len(rows)), 0, set[int]()
    for peak in np.argsort(offsets + centres, kind="stable").tolist():
        is_near = starts[peak] < ends[first] and centres[peak] - centres[first] < window
        if not (seen and is_near) or file[peak] in seen:
            first, seen = peak, set()
        firsts[peak] = first
        seen.add(file[peak])
    # The peak of the earliest file stands for the others, and keeps its place in the order.
    _, kept, row_of_peak = np.unique(firsts, return_index=True, return_inverse=True)
    labels, bounds = np.zeros((len(kept), len(files)), bool), np.array([starts, ends])
    for number in range(len(files)):
        labels[:, number] = _overlapping(bounds[:, kept], bounds[:, file == number])
    labels[row_of_peak, file] = True
    sizes = np.bincount(row_of_peak)
    middles = np.bincount(row_of_peak, centres).astype(np.int64) // sizes
    found = replace(
        rows[kept],
        summits=np.where(sizes > 1, middles, rows.summits[kept]),
        label_texts=objects(map(tuple, np.where(labels, "1", "0").tolist())),
    )
    return found[np.argsort(kept)]


def overlaps(rows: Examples) -> dict[str, int]:
    """How many negatives and positives overlap, and rows are positive for several targets."""
    hits, asked = np.zeros((2, len(rows)), np.int64)
    for target, own, labels in rows.target.each(rows.labels):
        if target.positive:
            hits[own], asked[own] = hits[own] + (labels == target.positive), 1
    found = {"overlapping": 0, "overlapped": 0, "shared": int((hits > 1).sum())}
    if rows.places.shape[1] == 1:
        peaks = rows.places[:, 0]
        bounds = peaks.offsets() + np.array([peaks.start, peaks.end])
        counted = peaks.known & (rows.groups < 0)  # a shuffle has its original's place and group
        negatives, positives = (bounds[:, own & counted] for own in (asked > hits, hits > 0))
        found["overlapping"] = int(_overlapping(negatives, positives).sum())
        found["overlapped"] = int(_overlapping(positives, negatives).sum())
    return found


def _overlapping(bounds: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Of starts and ends: which overlap one of the others. More of those have begun than ended."""
    starts, ends = np.sort(others, axis=1)
    return np.asarray(
        np.searchsorted(starts, bounds[1]) > np.searchsorted(ends, bounds[0], "right")
    )
