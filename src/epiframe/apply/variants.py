"""Scores each allele of a VCF file beside its reference, in memory that does not grow."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Any

from epiframe import progress
from epiframe.apply.effects import as_frame, effect_columns
from epiframe.core import alphabet
from epiframe.core.places import Place, parse_place
from epiframe.core.rows import Row
from epiframe.data.genome import Genome
from epiframe.data.text import File
from epiframe.data.vcf import Allele, read_vcf
from epiframe.data.windows import cut, open_genome, why_missing
from epiframe.encoders.batch import reads_rows
from epiframe.errors import EpiframeError
from epiframe.model.model import Model
from epiframe.tables import TableColumns

if TYPE_CHECKING:
    import pandas as pd

# Alleles are looked up many at a time and in genome order, so that a compressed block is unpacked
# once whatever the order of the lines. Neighbours share a read, which costs more than its bases.
_LOOKUP_ALLELES, _LOOKUP_BASES = 1 << 16, 1 << 25
_READ_GAP, _READ_BASES = 1 << 12, 1 << 20


def variant_effects(model: Model, vcf: File, genome: File, **options: Any) -> "pd.DataFrame":
    """The table of `epiframe variants`. Options: `skip_missing`, `enhancer` and `promoter`."""
    return as_frame(VariantScorer(model, genome, **options).table(vcf))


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


def _contexts(genome: Genome, places: Sequence[Place], flank: int) -> dict[Place, str]:
    """Each place's bases with their flanks, unless the genome lacks it."""
    reads: list[list[Place]] = []
    for place in sorted(set(places)):
        if why_missing(genome, place):
            continue
        if (
            reads
            and (read := reads[-1])[0].chrom == place.chrom
            and place.start - read[-1].end < _READ_GAP + 2 * flank
            and place.start - read[0].start < _READ_BASES
        ):
            read.append(place)
        else:
            reads.append([place])
    contexts: dict[Place, str] = {}
    for read in reads:
        chrom, first, last = read[0].chrom, read[0].start, max(place.end for place in read)
        text = cut(genome, Place(chrom, first - flank, last + flank))
        contexts |= {p: text[p.start - first : p.end - first + 2 * flank] for p in read}
    return contexts


class VariantScorer:
    """For a pair model, `enhancer` or `promoter` is the place of the variants' partner."""

    def __init__(
        self,
        model: Model,
        genome: File,
        skip_missing: bool = False,
        enhancer: str | None = None,
        promoter: str | None = None,
    ) -> None:
        _require_usable(model, [place for place in (enhancer, promoter) if place])
        self._model, self._skip_missing = model, skip_missing
        self._genome = open_genome(genome, model.provenance.seed)
        widths = model.lengths[:, 1].tolist()
        self._width = widths[1 if enhancer else 0]
        self._before = self._partner(enhancer, widths[0])
        self._after = self._partner(promoter, widths[-1])

    def _partner(self, name: str | None, width: int) -> tuple[str, ...]:
        if not name:
            return ()
        if not (place := parse_place(name)):
            raise EpiframeError(f"'{name}' is no place. Write the partner like chr1:1000-3000.")
        if reason := why_missing(self._genome, place):
            raise EpiframeError(f"The partner {place} {reason}. Check its place and assembly.")
        if not (sequence := cut(self._genome, place.centred(width))).strip("N"):
            raise EpiframeError(f"The partner {place} is unknown (N) in {self._genome.name}.")
        return (sequence,)

    def table(self, vcf: File, with_sequences: bool = False) -> Iterator[TableColumns]:
        """A row for each allele, in input order."""
        alleles, notes = read_vcf(vcf), Counter[str]()
        at_once = min(_LOOKUP_ALLELES, _LOOKUP_BASES // (2 * self._width) + 1)
        batch_size, seen = self._model.batch_rows // 2 + 1, 0
        with progress.task("Scoring alleles") as advance:
            while chunk := list(islice(alleles, at_once)):
                places = [allele.place for allele in chunk if not allele.unspelled]
                contexts = _contexts(self._genome, places, self._width)
                # All are checked before any is scored, so that a wrong genome fails soon.
                kept = [each for each in chunk if self._in_genome(each, contexts, vcf)]
                for start in range(0, len(kept), batch_size):
                    batch = kept[start : start + batch_size]
                    columns = self._columns(batch, contexts, vcf, with_sequences)
                    notes.update(columns["note"])
                    yield columns
                    advance(len(batch))
                seen += len(chunk)
        _report(notes, seen)

    def _in_genome(self, allele: Allele, contexts: dict[Place, str], vcf: File) -> bool:
        if allele.unspelled:
            return True
        context = contexts.get(allele.place, "")
        bases = context[self._width : -self._width]
        if bases == alphabet.canonical(allele.ref) and context.strip("N"):
            return True
        where = f"{vcf}, line {allele.line}: {allele.chrom}:{allele.pos}"
        if bases and "N" not in bases:
            raise EpiframeError(
                f"{where} has the reference allele {allele.ref[:30]}, but {self._genome.name} has "
                f"{bases[:30]} there. Give the assembly that the variants were called on, and "
                "check that POS counts from 1 and that REF is on the forward strand."
            )
        if self._skip_missing:
            return False
        reason = why_missing(self._genome, allele.place)
        raise EpiframeError(
            f"{where} {reason or f'is unknown (N) in {self._genome.name}'}. That usually means the "
            "wrong assembly. Give the right genome, or drop such alleles with --missing skip."
        )

    def _columns(
        self, alleles: list[Allele], contexts: dict[Place, str], vcf: File, with_sequences: bool
    ) -> dict[str, Sequence[Any]]:
        rows, notes = [], []
        for allele in alleles:
            windows = None
            if not allele.unspelled:
                ref, alt = alphabet.canonical(allele.ref), alphabet.canonical(allele.alt)
                windows = allele_windows(contexts[allele.place], ref, alt, self._width)
            notes.append("" if windows else allele.unspelled or "too long")
            origin = f"{vcf}, line {allele.line}"
            for window in windows or ():
                rows.append(Row(allele.id, (*self._before, window, *self._after), origin=origin))
        found = self._model.score_rows(rows)
        measured = effect_columns(self._model.target, found[::2], found[1::2])
        if with_sequences:
            texts = [row.sequences[len(self._before)] for row in rows]
            measured |= {"ref_sequence": texts[::2], "alt_sequence": texts[1::2]}
        columns: dict[str, Sequence[Any]] = dict(
            zip(Allele._fields[:-1], zip(*alleles, strict=True), strict=False)
        )
        for name, values in measured.items():
            remaining = iter(values)
            columns[name] = [None if note else next(remaining) for note in notes]
        return columns | {"note": notes}


def _require_usable(model: Model, partners: list[str]) -> None:
    if any(map(reads_rows, model.encoders)):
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
