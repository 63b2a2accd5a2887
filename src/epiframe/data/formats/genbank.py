"""GenBank and EMBL records, and what people paste of one: numbered lines, or wrapped DNA."""

import re
from collections.abc import Iterator

from epiframe import progress
from epiframe.core.rows import Row
from epiframe.data.formats.plain import is_dna
from epiframe.data.opening import BLOCK, Text
from epiframe.errors import EpiframeError

_RECORD = re.compile(rb"LOCUS {2}|ORIGIN\b\s*$|ID {3}\S+.*;")
_IN_TENS = re.compile(rb"(?i)(\d+\s+)?[a-z]{10}( [a-z]{10})*( [a-z]{1,10})(\s+\d+)?\s*")
_WRAPPED_AT = (50, 60, 64, 70, 72, 75, 76, 80, 100, 120)


def recognises(text: Text) -> bool:
    first = text.first_line
    in_tens = _IN_TENS.fullmatch(first) and is_dna(first.decode().strip("0123456789 \t"))
    return bool(_RECORD.match(first) or in_tens) or _is_wrapped(text)


def _is_wrapped(text: Text) -> bool:
    """Lines of a usual width, and then a shorter one."""
    if len(text.head) >= BLOCK or len(text.first_line.strip()) not in _WRAPPED_AT:
        return False
    *lines, last = [line.strip() for line in text.head.decode().strip().split("\n")]
    even = len({*map(len, lines)}) == 1 and len(last) < len(lines[0])
    return even and last.isalpha() and lines[0].isalpha() and is_dna(lines[0])


def read(text: Text) -> Iterator[Row]:
    if _is_wrapped(text):
        progress.note(f"{text.name}: reading its lines as one sequence, as they look wrapped.")
    name, origin, in_dna = "sequence", f"{text.origin}1", True
    dna: list[str] = []
    for number, line in enumerate(map(str.strip, text.lines()), start=1):
        if not dna and line.startswith(("LOCUS  ", "ID   ")):
            name, origin, in_dna = line.split()[1].strip(";"), f"{text.origin}{number}", False
        elif line.startswith(("ORIGIN", "SQ   ")):
            in_dna = True
        elif line == "//":
            yield Row(name, ("\n".join(dna),), origin=origin)
            dna, in_dna = [], False
        elif in_dna and line:
            dna.append(line)
    if dna:
        yield Row(name, ("\n".join(dna),), origin=origin)
    elif not in_dna and b"\n//" not in text.head:
        raise EpiframeError(f"{origin}: the record ends before its DNA. Copy all of it.")
