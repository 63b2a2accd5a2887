"""Scores each allele of a file or frame beside its reference, in memory that does not grow."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain, takewhile
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from epiframe import progress
from epiframe.apply.effects import as_frame, beside_frame, effect_columns
from epiframe.apply.named_sites import VariantNamer
from epiframe.apply.probing import scaled
from epiframe.core.alphabet import UNKNOWN
from epiframe.core.changes import Changes
from epiframe.core.examples import Examples
from epiframe.core.places import parse_place
from epiframe.core.sequences import Sequences
from epiframe.core.texts import beside, objects, repeated
from epiframe.data.formats.variants import Alleles
from epiframe.data.frames import is_frame
from epiframe.data.genome.alleles import in_genome
from epiframe.data.genome.windows import (
    cut,
    cut_one,
    flanked,
    open_genome,
    random_windows,
    why_missing,
)
from epiframe.data.opening import File
from epiframe.data.reader import read_variants
from epiframe.errors import EpiframeError, remedies_spelled
from epiframe.model.model import Model, require_model
from epiframe.motifs.library import TAXA, Library, open_library
from epiframe.tables import TableColumns, with_gaps

if TYPE_CHECKING:
    import pandas as pd

# Alleles are looked up many at a time, so that a compressed block is unpacked once whatever the
# order of the lines.
_LOOKUP_ALLELES, _LOOKUP_BASES = 1 << 16, 1 << 24
_RANDOM_WINDOWS, _NEAR_MIDDLE = 250, np.array([-15, -5, 5, 15])
# Percentiles: from which a variant's motif is sought, and which a whole site's effect must pass.
_NAMED_FROM, _LARGE, _NAMED_AT_ONCE = 80, 95, 2048

_Partner = tuple[str, ...]  # its DNA, if there is one on that side


def variant_effects(model: Model, vcf: Any, genome: File, **options: Any) -> "pd.DataFrame":
    """The table of `epiframe variants`, for a file, a DataFrame or a list of ids like 1_100_A_G.

    Options: `skip_missing`, `enhancer`, `promoter`, `library` and `taxon`.
    """
    require_model(model)
    given = vcf if is_frame(vcf) or isinstance(vcf, str | PathLike) else {"variant": [*vcf]}
    with remedies_spelled(lambda key, _: "skip_missing=True" if key == "missing" else None):
        table = as_frame(VariantScorer(model, genome, **options).table(given))
    others = {name.removeprefix("input_") for name in table.columns.drop([*Alleles.COLUMNS])}
    return beside_frame(table, given, table["line"].to_numpy(), others)


def allele_windows(context: str, ref: str, alt: str, width: int) -> tuple[str, str] | None:
    """Windows centred on each allele, from `ref` with `width` bases on either side.

    Bases that both alleles start or end with are set aside first, so that the padding which
    another allele on the line needs moves no window. None where an allele would fill its window.
    """
    start = width
    if len(ref) > 1 or len(alt) > 1:
        shared = _shared(ref[::-1], alt[::-1])
        ref, alt = ref[: len(ref) - shared], alt[: len(alt) - shared]
        shared = _shared(ref, alt)
        ref, alt, start = ref[shared:], alt[shared:], start + shared
        if max(len(ref), len(alt)) >= width:
            return None
    changed = context[:start] + alt + context[start + len(ref) :]
    first, second = (start + len(allele) // 2 - width // 2 for allele in (ref, alt))
    return context[first : first + width], changed[second : second + width]


def _shared(first: str, second: str) -> int:
    """How many letters both start with."""
    return sum(takewhile(bool, map(str.__eq__, first, second)))


class VariantScorer:
    """For a pair model, `enhancer` or `promoter` is the place of the variants' partner."""

    def __init__(
        self,
        model: Model,
        genome: File,
        skip_missing: bool = False,
        enhancer: str | None = None,
        promoter: str | None = None,
        library: File | None = None,
        taxon: str = TAXA[0],
    ) -> None:
        _require_usable(model, [place for place in (enhancer, promoter) if place])
        self._model, self._skip_missing = model, skip_missing
        self._genome = open_genome(genome, model.provenance.seed)
        widths = model.widths
        self._width = widths[1 if enhancer else 0]
        self._before = self._partner(enhancer, widths[0])
        self._after = self._partner(promoter, widths[-1])
        # They depend on the model and the genome alone, so a variant's percentile is its own.
        rng = np.random.default_rng(model.provenance.seed)
        dna = random_windows(self._genome, _RANDOM_WINDOWS, self._width, rng).codes.tobytes()
        known = None if (library, taxon) == (None, TAXA[0]) else open_library(library, taxon)
        self._usual, self._namer = _yardsticks(model, dna, self._before, self._after, known)

    def _partner(self, name: str | None, width: int) -> _Partner:
        if not name:
            return ()
        if not (place := parse_place(name)):
            raise EpiframeError(f"'{name}' is no place. Write the partner like chr1:1000-3000.")
        if reason := why_missing(self._genome, place):
            raise EpiframeError(f"The partner {place} {reason}. Check its place and assembly.")
        if not (sequence := cut_one(self._genome, place.centred(width))).strip("N"):
            raise EpiframeError(f"The partner {place} is unknown (N) in {self._genome.name}.")
        return (sequence,)

    def table(
        self, given: Any, with_sequences: bool = False, sheet: str | None = None
    ) -> Iterator[TableColumns]:
        """A row for each allele, in input order."""
        at_once = min(_LOOKUP_ALLELES, _LOOKUP_BASES // (2 * self._width) + 1)
        notes, seen = Counter[str](), 0
        with progress.task("Scoring alleles") as advance:
            for alleles in read_variants(given, sheet):
                # All are checked before any is scored, so that a wrong genome fails soon.
                kept = in_genome(alleles, self._genome, self._skip_missing)
                for start in range(0, len(kept), at_once):
                    columns = self._columns(batch := kept[start : start + at_once], with_sequences)
                    notes.update(columns["note"])
                    yield beside(columns, batch.others)
                    advance(len(batch))
                seen += len(alleles)
        _report(notes, seen)
        if alleles.effect_column:
            name = self._model.target.effect_name
            progress.note(
                f"{name} is for alt against ref, which the genome has. effect_allele_{name} is for "
                f"the allele in '{alleles.effect_column}' against the other."
            )

    def _columns(self, alleles: Alleles, with_sequences: bool) -> dict[str, list[Any]]:
        notes, spelled = alleles.note.copy(), np.flatnonzero(alleles.note == "")
        refs, alts = (Sequences.of(each[spelled]) for each in (alleles.ref, alleles.alt))
        is_single = (
            (refs.lengths == 1) & (alts.lengths == 1) & (refs.unknown() + alts.unknown() == 0)
        )
        singles, longer = spelled[is_single], spelled[~is_single]
        rows, changes = self._substitutions(alleles[singles], refs[is_single], alts[is_single])
        pairs = self._written_out(alleles[longer], refs[~is_single], alts[~is_single])
        notes[longer[np.array([pair is None for pair in pairs], bool)]] = "too long"
        longer = longer[notes[longer] == ""]
        written = Sequences.of(chain.from_iterable(filter(None, pairs)))
        others = self._rows(written, alleles[longer.repeat(2)])

        order = np.argsort(np.append(singles, longer).repeat(2), kind="stable")
        found = np.vstack(
            [self._model.score_changes(rows, changes), self._model.score_rows(others)]
        )

        def windows(chosen: np.ndarray) -> Sequences:
            """Of these among all that were scored."""
            is_written = chosen >= len(changes.rows)
            some = changes.subset(chosen[~is_written])
            own = rows.sequences[rows.parts[some.rows, some.parts]].codes.copy()
            own[self._width // 2 :: self._width] = some.alts
            substituted = Sequences.from_matrix(own.reshape(-1, self._width))
            both = substituted, written[chosen[is_written] - len(changes.rows)]
            return Sequences.concatenate(both)[np.argsort(np.argsort(is_written, kind="stable"))]

        before, after, scored = found[order[::2]], found[order[1::2]], notes == ""
        measured = effect_columns(self._model.target, before, after)
        if with_sequences:
            texts = [*windows(order)]
            measured |= {"ref_sequence": texts[::2], "alt_sequence": texts[1::2]}
        effects = scaled(self._model, after) - scaled(self._model, before)
        judged = self._judged(
            alleles[scored], effects, lambda side, at: windows(order[2 * at + side])
        )
        columns = {name: getattr(alleles, name).tolist() for name in Alleles.COLUMNS}
        if not scored.all():
            measured, judged = (
                {n: with_gaps(v, scored) for n, v in each.items()} for each in (measured, judged)
            )
        return columns | measured | {"note": notes.tolist()} | judged

    def _judged(
        self, alleles: Alleles, effects: np.ndarray, windows: Callable[[int, np.ndarray], Sequences]
    ) -> dict[str, list[Any]]:
        """How unusual each effect is, its motif, and its sign for the effect allele."""
        model, usual = self._model, self._usual
        smaller = np.array([*map(np.searchsorted, usual.T, abs(effects).T)])
        percentiles = (100 * smaller / (len(usual) or np.nan)).round(1)
        columns = dict(
            zip(model.target.shown_columns("percentile"), percentiles.tolist(), strict=True)
        )
        names, kinds = repeated("", len(alleles)), repeated("", len(alleles))
        notable = np.flatnonzero(percentiles.max(axis=0) >= _NAMED_FROM)
        for at in (notable[n : n + _NAMED_AT_ONCE] for n in range(0, len(notable), _NAMED_AT_ONCE)):
            longest = np.array([*map(max, map(len, alleles.ref[at]), map(len, alleles.alt[at]))])
            margins = (self._width - longest - 1).clip(0) // 2
            names[at], kinds[at] = self._namer.names(
                windows(0, at), windows(1, at), margins, effects[at]
            )
        columns |= {"motif": names.tolist(), "motif_change": kinds.tolist()}
        if alleles.effect_column:
            tested, ref, alt = (
                objects(map(str.upper, own))
                for own in (alleles.effect_allele, alleles.ref, alleles.alt)
            )
            signs = np.select([tested == alt, tested == ref], [1, -1], np.nan)
            titles = model.target.shown_columns(f"effect_allele_{model.target.effect_name}")
            columns |= zip(titles, (signs * effects.T).tolist(), strict=True)
        return columns

    def _substitutions(
        self, alleles: Alleles, refs: Sequences, alts: Sequences
    ) -> tuple[Examples, Changes]:
        """Each one's window, and two changes to it, which write in the reference and the other."""
        windows = (
            cut(self._genome, alleles.places.centred(self._width))
            .codes.reshape(-1, self._width)
            .copy()
        )
        windows[:, self._width // 2] = refs.codes  # the genome may have an ambiguous letter there
        rows = self._rows(Sequences.from_matrix(windows), alleles)
        twice, bases = np.arange(len(rows)).repeat(2), np.column_stack([refs.codes, alts.codes])
        parts, offsets = (np.full(len(twice), n) for n in (len(self._before), self._width // 2))
        return rows, Changes(twice, parts, offsets, refs.codes[twice], bases.ravel())

    def _written_out(
        self, alleles: Alleles, refs: Sequences, alts: Sequences
    ) -> list[tuple[str, str] | None]:
        contexts = flanked(self._genome, alleles.places, refs, self._width)
        return [
            allele_windows(*each, self._width) for each in zip(contexts, refs, alts, strict=True)
        ]

    def _rows(self, windows: Sequences, alleles: Alleles) -> Examples:
        origins = {"ids": alleles.id, "origins": alleles.origin, "lines": alleles.line}
        return _between(self._before, windows, self._after, **origins)


def _between(before: _Partner, windows: Sequences, after: _Partner, **origins: Any) -> Examples:
    first, last = (
        [Sequences.of([dna])[np.zeros(len(windows), int)] for dna in side]
        for side in (before, after)
    )
    return Examples.of(len(windows), **origins).with_sequences([*first, windows, *last])


@lru_cache(1)  # in Python, one call often follows another
def _yardsticks(
    model: Model, dna: bytes, before: _Partner, after: _Partner, library: Library | None
) -> tuple[np.ndarray, VariantNamer]:
    """From random windows: changes x outputs of sorted sizes of effects, and motifs' effects."""
    rng, width = np.random.default_rng(model.provenance.seed), model.widths[len(before)]
    windows = Sequences.from_matrix(np.frombuffer(bytearray(dna), np.uint8).reshape(-1, width))
    rows = _between(before, windows, after, origins="A random window of the genome")
    # Near the middle, where variants lie, in case the model reads positions.
    own = np.arange(len(rows)).repeat(len(_NEAR_MIDDLE))
    offsets = (width // 2 + np.tile(_NEAR_MIDDLE, len(rows))) % width
    refs = windows.codes[own * width + offsets]
    alts = (refs + rng.integers(1, 4, len(refs), np.uint8)) % 4
    changes = Changes(own, np.full(len(own), len(before)), offsets, refs, alts)
    changes = changes.subset(refs != UNKNOWN)
    ref, alt = model.score_rows(rows)[changes.rows], model.score_changes(rows, changes)
    usual = np.sort(abs(scaled(model, alt) - scaled(model, ref)), axis=0)
    large = usual[len(usual) * _LARGE // 100 :][:1]
    return usual, VariantNamer(model, lambda: library or open_library(), rows, len(before), large)


def _require_usable(model: Model, partners: list[str]) -> None:
    if not model.reads_dna_alone:
        raise EpiframeError(
            "This model reads coordinates or columns beside the DNA, which a VCF file does not "
            "have. Use `epiframe explain` on rows that have them, or a model of the DNA alone."
        )
    if model.n_parts == 1 and partners:
        raise EpiframeError("This model scores single sequences: drop --enhancer and --promoter.")
    if model.n_parts != len(partners) + 1 or len(partners) > 1:
        raise EpiframeError(
            "This model scores pairs, and a variant gives a single sequence. Name its partner with "
            "one of --promoter and --enhancer, as in --promoter chr1:1000-3000."
        )


def _report(notes: Counter[str], seen: int) -> None:
    if not (kept := notes.total()):
        raise EpiframeError("No variant lies in the genome. Is it the right one?")
    if kept < seen:
        progress.note(f"Skipped {seen - kept:,} of {seen:,} alleles that the genome lacks.")
    if unscored := kept - notes[""]:
        kinds = ", ".join(f"{count:,} {note}" for note, count in notes.most_common() if note)
        progress.note(f"{unscored:,} of {kept:,} alleles have no score: {kinds}.")
