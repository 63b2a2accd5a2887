"""FASTA, whose headers may hold a place or a label."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from epiframe.core import alphabet
from epiframe.core.examples import Examples
from epiframe.core.labels import yes_or_no
from epiframe.core.sequences import Sequences
from epiframe.core.texts import factorized, objects
from epiframe.data.delimited.grid import strings, writable
from epiframe.data.delimited.values import spelled_places
from epiframe.data.opening import BLOCK, Text
from epiframe.errors import EpiframeError, SequenceError

_ILEARN_HEADER = re.compile(r"(?:.*\|)?\s*([^|]+?)\s*\|\s*(training|testing)\b.*", re.IGNORECASE)


def recognises(text: Text) -> bool:
    return text.first_line.startswith(b">")


def read(text: Text) -> Iterator[Examples]:
    for rows, pieces in records(text):
        first, *more = pieces
        codes = np.concatenate([first.codes, *(p.codes for p in more)]) if more else first.codes
        yield rows.with_sequences([Sequences(codes, np.append(first.bounds[:-1], len(codes)))])


def records(text: Text) -> Iterator[tuple[Examples, Iterator[Sequences]]]:
    """Batches of records without DNA, each with its sequences and then any more of the last one.

    So a chromosome need not fit in memory.
    """
    for rows, pieces in groupby(_pieces(text), key=lambda piece: piece[0]):
        yield rows, (sequences for _, sequences in pieces)


def lines_of(block: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bytes, and where each line starts and stops."""
    letters = writable(block if block.endswith(b"\n") else block + b"\n")
    stops = np.flatnonzero(letters == ord("\n"))
    return letters, np.append(0, stops[:-1] + 1), stops


def described(headers: list[str], text: Text, lines: np.ndarray, labels: bool) -> Examples:
    """What headers say of their rows. With `labels`, each ends in its row's label."""
    spaced = any(map("".join(headers).__contains__, " \t\u00a0"))
    ids = [(own.split(None, 1) or [""])[0] for own in headers] if spaced else headers
    rows = Examples.of(
        len(ids), ids=objects(ids), headers=objects(headers), origins=text.origin, lines=lines
    )
    if (places := spelled_places(ids)).known.any():
        rows = replace(rows, places=places.reshape(-1, 1))
    if labels:
        return replace(rows, label_texts=objects(map(_last_word, headers)))
    if "|" not in "".join(headers):
        return rows
    endings, codes = factorized(objects(own.partition("|")[2] for own in headers))
    matches = [_ILEARN_HEADER.fullmatch(ending) for ending in endings]
    marks = np.array([match[2].lower() if match else "" for match in matches])
    return replace(
        rows,
        label_texts=objects(match and match[1] for match in matches)[codes],
        is_test=(marks == "testing")[codes],
        is_training=(marks == "training")[codes],
    )


def _last_word(header: str) -> str:
    return header.rstrip().replace("|", " ").replace("=", " ").rpartition(" ")[2]


def _end_in_labels(headers: list[str]) -> bool:
    """Whether all end in words like 1 and 0, or are a few small numbers that repeat."""
    if all(yes_or_no(word) is not None for word in {*map(_last_word, headers)}):
        return True
    return all(map(str.isdecimal, headers)) and 10 * len({*headers}) <= len(headers)


def _chunks(text: Text) -> Iterator[bytes]:
    """Whole records, but for those that are longer than a block."""
    rest = b""
    for block in text.blocks():
        cut = block.rfind(b"\n>") + 1 if len(block) >= BLOCK else 0
        yield rest + block[: cut or None]
        rest = block[cut:] if cut else b""
    if rest:
        yield rest


def _pieces(text: Text) -> Iterator[tuple[Examples, Sequences]]:
    rows, labels, line, in_line, bases = None, None, text.first, False, 0
    for chunk in _chunks(text):
        letters, starts, stops = lines_of(chunk)
        for indented in (
            np.flatnonzero(letters[starts] <= ord(" ")) if b" " in chunk or b"\t" in chunk else ()
        ):
            starts[indented] = stops[indented] - len(
                chunk[starts[indented] : stops[indented]].lstrip()
            )
        firsts = letters[starts]
        firsts[0] *= not in_line
        heads = np.flatnonzero(firsts == ord(">"))
        data = np.flatnonzero((firsts != ord(">")) & (firsts != ord(";")) & (firsts != ord("#")))
        bounds = np.append(np.searchsorted(data, heads), len(data))
        if rows is not None and bounds[0]:
            more = data[: bounds[0]]
            try:
                found = Sequences.from_text(
                    letters, starts[more], stops[more], np.array([0, len(more)])
                )
            except SequenceError:
                dna = "".join(chunk[: stops[more[-1]]].decode().split())
                reason = alphabet.complaint(dna, bases)
                raise EpiframeError(f"{rows.where(-1)}: the sequence {reason}") from None
            bases += len(found.codes)
            yield rows, found
        if len(heads):
            headers = strings(letters, starts[heads] + 1, stops[heads])
            labels = _end_in_labels(headers[:1000]) if labels is None else labels
            rows, own = described(headers, text, line + heads, labels), data[bounds[0] :]
            with rows.naming(0, 1):
                found = Sequences.from_text(letters, starts[own], stops[own], bounds - bounds[0])
            bases = int(found.lengths[-1])
            yield rows, found
        in_line = not chunk.endswith(b"\n")
        line += len(starts) - in_line
