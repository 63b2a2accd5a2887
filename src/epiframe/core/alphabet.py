"""DNA letters: case is ignored, U is T, and the other IUPAC codes are unknown bases."""

from itertools import pairwise

BASES = "ACGT"
UNKNOWN_LETTERS = "NRYSWKMBDHV"
LETTERS = BASES + "U" + UNKNOWN_LETTERS

_CANONICAL = BASES + "T" + "N" * len(UNKNOWN_LETTERS)
_MEANINGS = dict(zip(LETTERS + LETTERS.lower(), _CANONICAL * 2, strict=True))
_TO_CANONICAL = bytes(ord(_MEANINGS.get(chr(byte), "?")) for byte in range(256))
_TO_COMPLEMENT = str.maketrans("ACGTUacgtu", "TGCAAtgcaa")

# Integer codes for the kernels: 0 to 3 for the bases, and one bit for each kind of exception.
UNKNOWN, INVALID = 4, 8
CODES = _TO_CANONICAL.translate(bytes.maketrans(b"ACGTN?", bytes([0, 1, 2, 3, UNKNOWN, INVALID])))


def complaint(sequence: str, bases_before: int = 0) -> str:
    """Why this text, which holds a letter that is no IUPAC code, is not DNA."""
    position, letter = next(
        (position, letter)
        for position, letter in enumerate(sequence, start=bases_before + 1)
        if letter not in _MEANINGS
    )
    remedy = (
        "Remove alignment gaps."
        if letter in "-."
        else "Give DNA, not protein or other text, and write unknown bases as N."
    )
    return f"has {letter!r} at position {position}, which is no IUPAC code for DNA. {remedy}"


def canonical(text: str) -> str:
    """The sequence in A, C, G, T and N. Other letters raise ValueError.

    White space and line numbers go, overlapping k-mers are joined, and dashes that pad an end are
    unknown bases.
    """
    if "?" not in (letters := _translated(text)):
        return letters
    words = _without_numbers(text.split())
    words = _without_overlaps(words)
    joined = "".join(words)
    padded = joined.lstrip("-").rjust(len(joined), "N").rstrip("-").ljust(len(joined), "N")
    if "?" in (letters := _translated(padded)):
        raise ValueError(complaint(padded))
    return letters


def _translated(text: str) -> str:
    return text.encode("ascii", "replace").translate(_TO_CANONICAL).decode()


def _without_numbers(words: list[str]) -> list[str]:
    """GenBank and EMBL number their lines. Numbers that do not count the bases are kept."""
    offsets, bases = set(), 0
    for word in words:
        if word.isdecimal() and len(word) < 12:
            offsets.add(int(word) - bases)
        else:
            bases += len(word)
    counting = len(offsets) == 1 and min(offsets) >= 0 and bases
    return [word for word in words if not word.isdecimal()] if counting else words


def _without_overlaps(words: list[str]) -> list[str]:
    """DNABERT writes a sequence as k-mers, each the one before moved by a base."""
    k, pairs = len(words[0]) if words else 0, len(words) - 1
    if k >= 10 or (k - 1) * pairs < 4:  # blocks of ten are GenBank's
        return words
    for step in range(1, k // 2 + 1):
        moved = sum(len(b) == k and a[step:] == b[:-step] for a, b in pairwise(words))
        if step == 1 and moved == pairs:
            return [words[0], *(word[-1] for word in words[1:])]
        if moved >= max(4, 0.75 * pairs):
            raise ValueError("has words that overlap, but not as k-mers do. Give it as one word.")
    return words


def reverse_complement(sequence: str) -> str:
    """The other strand. Unknown bases stay unknown."""
    return sequence.translate(_TO_COMPLEMENT)[::-1]
