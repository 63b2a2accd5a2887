"""The loops over a table's bytes."""

import numpy as np

from epiframe.jit import kernel

_TAB, _NEWLINE, _SPACE, _QUOTE, _HASH = b'\t\n "#'
WHOLE, OPEN_QUOTE, STRAY_QUOTE = range(3)


@kernel()
def split(
    text: np.ndarray, delimiter: int, loose: bool, spans: np.ndarray, rows: np.ndarray
) -> tuple[int, int, int, int]:
    """Cut whole lines into trimmed cells, which are unquoted in place.

    For each row that is not empty, it fills in `spans` (starts and stops x rows x columns) and
    `rows` (the line, and the number of cells up to the last that holds anything). A space as the
    delimiter means tabs on a line that has any, and else runs of spaces. `loose` is for BED and
    VCF, which have comments, and no quoting between tabs. Returns the rows filled, the bytes and
    lines read, and why it stopped.
    """
    i = row = line = 0
    while i < len(text):
        begin, first_line, separator, column, count = i, line, delimiter, 0, 0
        while text[i] == _SPACE:
            i += 1
        comment = loose and text[i + (text[i] == _QUOTE)] == _HASH
        if comment:
            separator = _NEWLINE
        elif delimiter == _SPACE and text[_find(text, i, _TAB)] == _TAB:
            separator = _TAB
        quoting = not (comment or (loose and separator == _TAB))
        while True:
            while text[i] == _SPACE or (text[i] == _TAB and separator != _TAB):
                i += 1
            if quoting and text[i] == _QUOTE:
                start = stop = i = i + 1
                while text[i] != _QUOTE or text[i + 1] == _QUOTE:
                    text[stop] = text[i]
                    line += text[i] == _NEWLINE
                    i, stop = i + 1 + (text[i] == _QUOTE), stop + 1
                    if i == len(text):
                        return row, begin, first_line, OPEN_QUOTE
                i += 1
                while text[i] == _SPACE and separator != _SPACE:
                    i += 1
                if text[i] != separator and text[i] != _NEWLINE:
                    return row, begin, first_line, STRAY_QUOTE
            else:
                start = i
                stop = i = _find(text, i, separator)
            padding = _SPACE if quoting else _QUOTE
            while start < stop and (text[start] <= _SPACE or text[start] == padding):
                start += 1
            while start < stop and (text[stop - 1] <= _SPACE or text[stop - 1] == padding):
                stop -= 1
            if start < stop and not comment:
                count = column + 1
                if column < spans.shape[2]:
                    spans[0, row, column], spans[1, row, column] = start, stop
            column, i = column + 1, i + 1
            if text[i - 1] == _NEWLINE:
                break
        line += 1
        if count:
            rows[0, row], rows[1, row] = first_line, count
            row += 1
    return row, i, line, WHOLE


@kernel()
def _find(text: np.ndarray, start: int, byte: int) -> int:
    """The next place of this byte or of a line's end."""
    i = np.uint64(start)
    while text[i] != byte and text[i] != _NEWLINE:
        i += np.uint64(1)
    return np.int64(i)  # type: ignore[return-value]


@kernel()
def join(text: np.ndarray, starts: np.ndarray, stops: np.ndarray, joined: np.ndarray) -> None:
    """Copy the cells into `joined`, leaving a byte after each."""
    at = 0
    for cell in range(len(starts)):
        source, target = text[starts[cell] : stops[cell]], joined[at:]
        for i in range(len(source)):
            target[i] = source[i]
        at += len(source) + 1


@kernel()
def integers(text: np.ndarray, starts: np.ndarray, stops: np.ndarray, found: np.ndarray) -> None:
    """Fill in the cells that are up to 12 digits, and leave the rest."""
    for cell in range(len(starts)):
        own, value = text[starts[cell] : stops[cell]], 0
        plain = 0 < len(own) <= 12
        for i in range(len(own) if plain else 0):
            plain &= 48 <= own[i] <= 57
            value = 10 * value + own[i] - 48
        if plain:
            found[cell] = value


@kernel()
def packed(text: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Each span of up to eight bytes as one number."""
    found = np.zeros(len(starts), np.int64)
    for row in range(len(starts)):
        for at in range(starts[row], stops[row]):
            found[row] = found[row] << 8 | text[at]
    return found
