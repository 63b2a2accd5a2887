"""FASTQ, of four lines a read. The qualities are not used."""

import re
from collections.abc import Iterator

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences
from epiframe.data.delimited.grid import strings
from epiframe.data.formats.fasta import described, lines_of
from epiframe.data.opening import Text
from epiframe.errors import EpiframeError


def recognises(text: Text) -> bool:
    return bool(re.match(rb"\s*@.*\n+.*\n+\+", text.head))


def read(text: Text) -> Iterator[Examples]:
    rest, line = b"", text.first
    for block in text.blocks():
        letters, starts, stops = lines_of(block := rest + block)
        filled = np.flatnonzero(stops > starts)[: None if block.endswith(b"\n") else -1]
        heads, dna, marks, qualities = filled[: len(filled) // 4 * 4].reshape(-1, 4).T
        bad = (letters[starts[heads]] != ord("@")) | (letters[starts[marks]] != ord("+"))
        if bad.any():
            raise _no_read(text, line + heads[bad.argmax()])
        rest = block
        if len(heads):
            headers = strings(letters, starts[heads] + 1, stops[heads])
            rows = described(headers, text, line + heads, labels=False)
            with rows.naming(0, 1):
                sequences = Sequences.from_text(letters, starts[dna], stops[dna])
            yield rows.with_sequences([sequences])
            rest, line = block[stops[qualities[-1]] + 1 :], line + qualities[-1] + 1
    if rest.strip():
        raise _no_read(text, line)


def _no_read(text: Text, line: int) -> EpiframeError:
    return EpiframeError(
        f"{text.origin}{line} starts no whole FASTQ read: a line with @ and a name, one of DNA, "
        "one with +, and one of qualities. Is the file cut short?"
    )
