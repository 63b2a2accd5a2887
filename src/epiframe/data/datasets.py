"""The data sets that take the user's own files. Each reads any format, and differs in its keys."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.labels import yes_or_no
from epiframe.core.texts import repeated
from epiframe.data.elements import Elements, are_links, linked, read_elements
from epiframe.data.formats import epivan as epivan_format
from epiframe.data.formats import speid as speid_format
from epiframe.data.negatives import loops, peaks
from epiframe.data.negatives.shuffles import SHUFFLED
from epiframe.data.opening import File
from epiframe.data.reader import read
from epiframe.data.request import Request
from epiframe.data.shared_peaks import united
from epiframe.data.source import PAIR_WINDOW, Rows, Source, as_examples, gathered
from epiframe.errors import EpiframeError


def fasta(
    positive: File | None = None,
    negative: File | None = None,
    path: File | None = None,
    labels: File | None = None,
    count_from: int | None = None,
) -> Source:
    """Your FASTA: `positive` and `negative`; `path` and `labels`; or `path` with labelled headers.

    Labelled headers are iLearnPlus's, `>name|1|training`, or the label alone, `>1`.
    `negative=shuffled` shuffles the positives.
    """
    request = Request(count_from=count_from)
    if positive and negative and not (path or labels):
        files = [of_class(read(positive, request).rows, "1", strictly=negative == SHUFFLED)]
        if negative != SHUFFLED:
            files.append(of_class(read(negative, request).rows, "0"))
        rows = (replace(own, is_test=np.zeros(len(own), bool)) for own in chain(*files))
        meanings = _meanings("sequences", {"1": positive}, negative)
        return Source(rows, shuffles=negative == SHUFFLED, meanings=meanings)
    if path and not (positive or negative):
        return Source(read(path, replace(request, labelled=True, labels=labels)).rows)
    raise EpiframeError(
        "dataset=fasta needs dataset.positive=FILE and dataset.negative=FILE (or =shuffled); or "
        "instead dataset.path=FILE, with dataset.labels=FILE unless headers are like "
        "'>name|1|training'."
    )


def table(
    path: File,
    sequence: str | None = None,
    enhancer: str | None = None,
    promoter: str | None = None,
    label: str | Sequence[str] | None = None,
    id: str | None = None,
    columns: Sequence[str] | None = None,
    group: str | None = None,
    sheet: str | None = None,
    count_from: int | None = None,
) -> Source:
    """Your CSV, TSV, xlsx or Parquet, with `label` and `sequence`, or `enhancer` and `promoter`.

    The parameters name columns that are called something else; `columns` lists further inputs.
    A list of labels is several targets.
    """
    chosen = _given(sequence=sequence, enhancer=enhancer, promoter=promoter, id=id, group=group)
    request = Request(True, chosen, numbers=listed(columns), sheet=sheet, count_from=count_from)
    request = _with_label(request, label)
    return _remembering(read(path, request), request)


def bed(
    positive: File | Mapping[str, File] | None = None,
    negative: File | None = None,
    exclude: File | Sequence[File] | None = None,
    sheet: str | None = None,
    count_from: int | None = None,
    random_state: int = 0,
    path: File | None = None,
    label: str | int | Sequence[str | int] | None = None,
) -> Source:
    """Your BED, narrowPeak or other peaks, with negatives that are given or drawn. Needs `genome`.

    Drawn negatives match in chromosome, GC and repeat share. No negative overlaps `exclude`.
    `negative=shuffled` shuffles the positives instead. Named files are several targets. Or
    `label` is a column of `path`, such as 5 or signalValue.
    """
    request = Request(sheet=sheet, count_from=count_from)
    file = path or positive
    if (
        label is not None
        and file
        and not (negative or exclude or (path and positive) or isinstance(file, Mapping))
    ):
        request = _with_label(replace(request, labelled=True), label)
        return _remembering(peaks.alone(read_elements(file, request)), request)
    if not positive or path or label is not None:
        raise EpiframeError(
            "dataset=bed needs dataset.positive=FILE, or 'dataset.positive={A:a.bed,B:b.bed}'; or "
            "instead, and with no negatives, dataset.path=FILE and dataset.label=COLUMN."
        )
    named = {str(k): own for k, own in positive.items()} if isinstance(positive, Mapping) else {}
    files = named or {"1": cast(File, positive)}
    sets = [*of_class([read_elements(own, request) for own in files.values()], "1", strictly=True)]
    positives = united(sets) if named else sets[0]
    excluded = [place for path in listed(exclude) for place in read_elements(path, request).places]
    if negative == SHUFFLED:
        if exclude:
            raise EpiframeError("dataset.exclude has no effect on shuffled negatives.")
        source = replace(peaks.alone(positives), shuffles=True)
    elif negative is None:
        source = peaks.with_drawn_negatives(
            " and ".join(map(str, files.values())), positives, excluded, random_state
        )
    else:
        (negatives,) = of_class([read_elements(negative, request)], "0", strictly=True)
        source = peaks.with_given_negatives(positives, negatives, excluded)
    return replace(source, meanings=_meanings("regions", files, negative), targets=tuple(named))


def pairs(
    path: File,
    negative: File | None = None,
    enhancers: File | None = None,
    promoters: File | None = None,
    label: str | int | Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    group: str | None = None,
    sheet: str | None = None,
    count_from: int | None = None,
    random_state: int = 0,
) -> Source:
    """Your BEDPE or table of pairs with labels; or loops, with `enhancers` and `promoters`.

    Loops get unlooped pairs at like distances, unless `negative` lists them.
    """
    if (enhancers is None) != (promoters is None):
        raise EpiframeError(
            "Loops need both dataset.enhancers=BED and dataset.promoters=BED (or GTF)."
        )
    if label is not None and (enhancers or negative):
        raise EpiframeError("dataset.label has no effect where every line of a file has one class.")
    chosen, numbers = _given(group=group), listed(columns)
    request = Request(False, chosen, numbers=numbers, parts=2, sheet=sheet, count_from=count_from)
    request = _with_label(request, label)

    def of(file: File, label: str) -> Iterator[Examples]:
        return of_class(_only_pairs(read(file, request).rows), label, strictly=True)

    if enhancers is None or promoters is None:
        if negative is None:
            rows: Rows = _only_pairs(read(path, replace(request, labelled=True)).rows)
        else:
            rows = chain(of(path, "1"), of(negative, "0"))
        return _remembering(Source(rows, window=PAIR_WINDOW), request)
    given = gathered(read(path, replace(request, by_ids=True)).rows)
    elements = Elements(enhancers, count_from), Elements(promoters, count_from)
    if are_links(given):
        return Source([linked(given, *elements)], window=PAIR_WINDOW)
    if numbers or chosen:
        raise EpiframeError(
            f"dataset.{'columns' if numbers else 'group'} needs labelled pairs: those drawn for "
            "loops have no such columns."
        )
    (given,) = of_class(_only_pairs([given]), "1", strictly=True)
    if negative is None:
        return loops.with_drawn_negatives(path, given, elements, random_state)
    return loops.with_given_negatives(given, elements, negative, gathered(of(negative, "0")))


bed.draws_negatives = pairs.draws_negatives = True  # type: ignore[attr-defined]


def speid(path: File, cell_line: str | None = None) -> Source:
    """Enhancer-promoter pairs from your copy of SPEID's HDF5 file (Singh et al. 2019)."""
    rows = speid_format.read(path, Request(True, cell_line=cell_line))
    return Source(rows, cell_line=cell_line, description="SPEID's pairs (Singh et al. 2019).")


def epivan(path: File, cell_line: str | None = None) -> Source:
    """Pairs, with a test set, from your copy of EPIVAN's data (Hong et al. 2020)."""
    rows = epivan_format.read(path, Request(True, cell_line=cell_line))
    source = Source(rows, window=PAIR_WINDOW, assembly="hg19", cell_line=cell_line)
    return replace(source, species="Human", description="EPIVAN's pairs (Hong et al. 2020).")


def of_class(batches: Rows, label: str, strictly: bool = False) -> Iterator[Examples]:
    """With one label for all. `strictly` refuses a row that has the other of 1 and 0."""
    for rows in as_examples(batches):
        for row in rows.label_rows() if strictly else ():
            if row.label and yes_or_no(row.label) == 1 - int(label):
                raise EpiframeError(
                    f"{row.where} is labelled '{row.label}', in a file whose lines would all count "
                    f"as {label}. Give labelled rows as dataset.path alone, or remove that column."
                )
        yield replace(rows, label_texts=repeated(label, len(rows)))


def _meanings(noun: str, positives: Mapping[str, File], negative: File | None) -> dict[str, str]:
    like = f"Like the {noun} of {{}}.".format
    made = {
        None: "Like other DNA of the same genome, with a similar share of G and C.",
        SHUFFLED: f"Like shuffled copies of those {noun}.",
    }
    negatives = made.get(None if negative is None else str(negative)) or like(
        Path(str(negative)).name
    )
    return {"0": negatives} | {key: like(Path(str(own)).name) for key, own in positives.items()}


def _only_pairs(batches: Rows) -> Iterator[Examples]:
    for rows in as_examples(batches):
        if rows.places.shape[1] != 2:
            raise EpiframeError(
                f"{rows.where(0)} lacks the coordinates of an enhancer and a promoter. Name "
                "the columns chrom, start, end and tss; or enhancer_start, promoter_start and so "
                "on. Use dataset=table for sequences, and dataset=bed for single elements."
            )
        yield rows


def _remembering(source: Source, request: Request) -> Source:
    names = {role: name for role, name in request.chosen.items() if role != "group"}
    return replace(
        source, column_names=names, columns=tuple(request.numbers), targets=tuple(request.targets)
    )


def _with_label(request: Request, label: Any) -> Request:
    if isinstance(label, list | tuple):
        return replace(request, targets=listed(label))
    return replace(request, chosen={**request.chosen, **_given(label=label)})


def _given(**names: Any) -> dict[str, str]:
    return {role: str(name) for role, name in names.items() if name is not None}


def listed(value: Any) -> tuple[str, ...]:
    """A key that takes one name or a list of them."""
    values = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return tuple(dict.fromkeys(map(str, values)))
