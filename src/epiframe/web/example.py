"""Made-up input that suits a model: random DNA, picked by the model so as to show each class."""

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.rows import Place, Row
from epiframe.errors import EpiframeError
from epiframe.model.model import Model
from epiframe.web import schema
from epiframe.web.scoring import window_of

_MOST_CANDIDATES, _MOST_BASES, _LINE = 256, 1 << 20, 60


def make_example(model: Model) -> schema.Example:
    """It also compiles the model's kernels, and finds a model that FASTA cannot feed."""
    rng, lengths = np.random.default_rng(0), model.widths
    count = min(_MOST_CANDIDATES, model.batch_rows, _MOST_BASES // sum(lengths) + 2)
    rows = [_row(rng, lengths) for _ in range(count)]
    placed = not model.reads_dna_alone
    try:
        found = model.score(Examples.from_rows(rows))
    except EpiframeError as error:
        if not placed:
            raise
        raise EpiframeError(
            "This model reads more than the DNA and coordinates that FASTA can give, so it cannot "
            f"be served. Give `epiframe predict` a table instead. ({error})"
        ) from None
    chosen = [rows[index] for index in dict.fromkeys(found.argmax(axis=0)[::-1][:6].tolist())]
    if window_of(model):  # one long enough to slide along, with the other classes in its middle
        pieces = [row.sequences[0] for row in (chosen[-1], *chosen, chosen[-1])]
        copies = model.lengths[0, 2] // sum(map(len, pieces)) + 1
        chosen.insert(0, Row("", ("".join(pieces) * copies,)))
    texts = ["" for _ in lengths]
    for number, row in enumerate(chosen, start=1):
        for part, text in enumerate(row.sequences):
            lines = (text[start : start + _LINE] for start in range(0, len(text), _LINE))
            place = f"|{row.places[part]}" if placed else ""
            texts[part] += "\n".join([f">made_up_{number}{place}", *lines, ""])
    return schema.Example(**dict(zip(schema.Example.model_fields, texts, strict=False)))


def _row(rng: np.random.Generator, lengths: list[int]) -> Row:
    sequences, places, start = [], [], 1_000_000
    for length in lengths:
        gc = rng.uniform(0.3, 0.7)
        shares = np.array([1 - gc, gc, gc, 1 - gc]) / 2
        sequences.append("".join(rng.choice(list("ACGT"), length, p=shares)))
        places.append(Place("chr1", start, start + length))
        start += length + int(10 ** rng.uniform(4, 6))
    return Row("example", tuple(sequences), places=tuple(places))
