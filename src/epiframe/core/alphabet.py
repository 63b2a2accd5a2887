"""DNA letters: case is ignored, U is T, and the other IUPAC codes are unknown bases."""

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
    """The sequence in A, C, G, T and N, without white space. Other letters raise ValueError."""
    letters = text.encode("ascii", "replace").translate(_TO_CANONICAL).decode()
    if "?" not in letters:
        return letters
    compact = "".join(text.split())
    if compact == text:
        raise ValueError(complaint(text))
    return canonical(compact)


def reverse_complement(sequence: str) -> str:
    """The other strand. Unknown bases stay unknown."""
    return sequence.translate(_TO_COMPLEMENT)[::-1]
