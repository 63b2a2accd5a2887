"""The motifs that drive a model's score: found, tested by planting them, and named."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from epiframe import threads
from epiframe.apply.found_motifs import Motif, Motifs
from epiframe.apply.probing import (
    MOST_BASES,
    importances,
    scaled,
    with_own_dna,
    with_planted,
)
from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences
from epiframe.data.negatives.shuffles import shuffled
from epiframe.errors import EpiframeError
from epiframe.model.model import Model, mostly_unknown
from epiframe.motifs.discovery import discover
from epiframe.motifs.library import Library
from epiframe.motifs.matching import likeness, matches
from epiframe.motifs.scanning import SITE_BITS, Scanner, Sites

SECONDS = 10.0
_BEATS_CHANCE = 2.58  # standard errors: one model in 200 that learned nothing passes
_BEATS_JUMBLED = 4.0  # likewise, and high, as there are many patterns
_STANDS_OUT = 1.5  # standard deviations of what jumbled letters do; asked of minor patterns
_MINOR, _NEGLIGIBLE = 0.25, 0.02  # shares of another pattern's weight
_ALIKE, _SHARED_SITES = 0.7, 0.6  # from which a pattern repeats another
_FEWEST_PLANTED, _MOST_PLANTED = 24, 200


def motifs_of(model: Model, rows: Examples, library: Library, seconds: float = SECONDS) -> Motifs:
    """`seconds` of processor time, about, bound the rows whose bases are changed."""
    if not model.reads_dna:
        raise EpiframeError("This model reads no DNA, so it has no motifs. Use `epiframe explain`.")
    rows = rows[~mostly_unknown(rows.sequences.unknown()[rows.parts], rows.lengths()).any(axis=1)]
    if not len(rows):
        raise EpiframeError("Most bases of every row are unknown (N). Check the input and genome.")
    if not (learned := _learned_outputs(model)):
        why = "The model did no better than chance on its test rows, so it has no motifs to report."
        return Motifs(model, rows, library, [], [why])
    rng = np.random.default_rng(model.provenance.seed)
    probed, importance = importances(model, rows[rng.permutation(len(rows))], seconds)
    dna, importance = _each_once(probed.sequences[probed.parts.ravel()], importance)
    importance /= (units := importance.std(axis=0).clip(1e-9))  # outputs may differ in scale
    with threads.single_threaded_libraries():
        found = [(own, n) for n in learned for own in discover(dna, importance[:, n])]
    found.sort(key=lambda pair: -abs(pair[0].weight))
    plants = int(probed.lengths().sum()) // 500 if len(probed) < len(rows) else _MOST_PLANTED
    plants = min(max(plants, _FEWEST_PLANTED), _MOST_PLANTED)  # fewer for a slow model
    dna, motifs = rows.sequences[rows.parts.ravel()], list[Motif]()
    for pattern, output in found:
        share = abs(pattern.weight / motifs[0].weight) if motifs else 1
        if share < _NEGLIGIBLE or any(likeness(pattern.matrix, m.matrix) > _ALIKE for m in motifs):
            continue
        matrix, sites = _sites_of(pattern.matrix, dna)
        if len(sites.bits) < 2:
            continue
        some = sites.subset(np.resize(rng.permutation(len(sites.bits)), plants))
        gains, jumbled = _planting(model, rows, some, matrix, rng)
        sign = np.sign(pattern.weight)
        if _drives(sign * gains[:, output], sign * jumbled[:, output], share):
            named, effects = matches(matrix, library), gains.mean(axis=0)
            output = learned[abs(effects / units)[learned].argmax()]
            motif = Motif(matrix, named, effects, output, pattern.weight, sites)
            motifs += [] if any(_is_part_of(motif, each) for each in motifs) else [motif]
    return Motifs(model, rows, library, motifs, _notes(rows, probed, bool(motifs)))


def _each_once(dna: Sequences, importance: np.ndarray) -> tuple[Sequences, np.ndarray]:
    """With its copies' mean importances. A promoter that is in many pairs does not recur."""
    distinct, own = dna.distinct()
    at = (distinct.bounds[own] - dna.bounds[:-1]).repeat(dna.lengths) + np.arange(len(dna.codes))
    sums = np.column_stack([np.bincount(at, column) for column in importance.T])
    return distinct, sums / np.bincount(at)[:, None]


def _drives(gains: np.ndarray, jumbled: np.ndarray, share: float) -> bool:
    """Whether the order of its letters matters. Any model likes some words a little by chance."""
    lead = gains - jumbled
    least = _BEATS_JUMBLED * lead.std(ddof=1) / math.sqrt(len(lead))
    least = max(least, _STANDS_OUT * jumbled.std() * (share < _MINOR), 1e-6)
    return bool(min(lead.mean(), gains.mean()) > least)


def _is_part_of(minor: Motif, motif: Motif) -> bool:
    """Whether it is only another view of that motif: by its sites, its name, or as a piece."""
    ours, theirs = ((own.sites.sequences << 32) + own.sites.starts for own in (minor, motif))
    first, last = ours - len(motif.matrix) + 3, ours + len(minor.matrix) - 3  # to share 3 bases
    shared = np.mean(np.searchsorted(theirs, last, "right") > np.searchsorted(theirs, first))
    pieces = (motif.matrix[at : at + len(minor.matrix)] for at in range(len(motif.matrix) - 5))
    is_piece = not minor.matches and any(likeness(minor.matrix, own) > _ALIKE for own in pieces)
    is_same = shared > _SHARED_SITES or minor.title == motif.title or is_piece
    return bool(is_same and abs(minor.weight) < _MINOR * abs(motif.weight))


def _learned_outputs(model: Model) -> list[int]:
    """Of the outputs that are shown, those whose target the model has learned."""
    each = [*map(model.only, model.targets)] or [model]
    passed = [beats_chance(own.metrics) for own in each for _ in own.target.shown_columns("")]
    return [index for index, is_learned in enumerate(passed) if is_learned]


def beats_chance(metrics: Mapping[str, Any]) -> bool:
    """A one-sided test of the held-out score. Fitted noise has patterns too, which mean nothing."""
    rows, scores = metrics["rows"]["test"], metrics["test"]
    if "auroc" in scores:  # Mann and Whitney's variance, for the rarest class against the rest
        share = min(counts := metrics["data"]["classes"].values()) / sum(counts)
        name, chance, error = "auroc", 0.5, 1 / math.sqrt(12 * rows * share * (1 - share))
    else:
        name, chance, error = "spearman", 0.0, 1 / math.sqrt(rows - 1)
    if interval := metrics["intervals"][name]:  # wider, where rows are related
        error = max(error, (scores[name] - interval[0]) / 1.96)
    return bool((scores[name] or 0) - chance > _BEATS_CHANCE * error)


def _sites_of(matrix: np.ndarray, dna: Sequences) -> tuple[np.ndarray, Sites]:
    """The matrix on the strand that most sites are on, and the best of sites that overlap."""
    scanner = Scanner([matrix])
    sites = scanner.sites(dna, min(SITE_BITS, max(0.8 * scanner.highest[0], 1)))
    kept: list[int] = []
    places, bits = ((sites.sequences << 32) + sites.starts).tolist(), sites.bits.tolist()
    for index, place in enumerate(places):
        if not kept or place - places[kept[-1]] >= len(matrix):
            kept.append(index)
        elif bits[index] > bits[kept[-1]]:
            kept[-1] = index
    sites = sites.subset(kept)
    if 2 * sites.reverse.sum() > len(sites.reverse):
        return matrix[::-1, ::-1], sites._replace(reverse=~sites.reverse)
    return matrix, sites


def _planting(
    model: Model, rows: Examples, sites: Sites, matrix: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Sites x outputs: what the consensus adds at each one's place in its row's shuffle, and what
    its letters do when they are jumbled."""
    (own, parts), best = np.divmod(sites.sequences, rows.n_parts), matrix.argmax(axis=1)
    rows = with_own_dna(rows[own])
    rows = replace(rows, sequences=shuffled(rows.sequences, model.provenance.seed))
    codes = np.where(sites.reverse[:, None], 3 - best[::-1], best)
    words = map(Sequences.from_matrix, (codes, rng.permuted(codes, axis=1)))
    planted = (with_planted(rows, parts, sites.starts, each) for each in words)
    before, *after = (scaled(model, model.score_rows(each)) for each in (rows, *planted))
    return after[0] - before, after[1] - before


def _notes(rows: Examples, probed: Examples, any_found: bool) -> list[str]:
    some = f"{len(probed):,} of the {len(rows):,} rows" if len(probed) < len(rows) else "every row"
    notes = [f"Patterns were sought in {some}."]
    if len(probed) < len(rows) and probed.lengths().sum() < 0.99 * MOST_BASES:
        notes.append("The time allowed no more; a higher --seconds may show rarer motifs.")
    if not any_found:
        notes.append(
            "None recurs and moves the score more than its own letters jumbled. The model may rest "
            "on composition, or the rows may be too few."
        )
    return notes
