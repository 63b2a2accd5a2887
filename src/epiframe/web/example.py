"""Made-up input that suits a model: random DNA, bred by the model so as to show each class."""

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.rows import Place, Row
from epiframe.errors import EpiframeError
from epiframe.model.model import Model
from epiframe.web import schema, wording

_MOST_DRAWS, _MOST_BASES, _MOST_CLASSES, _LINE = 256, 1 << 20, 6, 60
_MOST_ROUNDS, _PARENTS, _CHILDREN, _GRAFTS = 60, 6, 48, 4


def try_out(model: Model) -> None:
    """Compiles the model's kernels, and refuses a model that FASTA cannot feed."""
    if model.n_parts > 2:
        raise EpiframeError(
            f"This model takes {model.n_parts} sequences a row, and only single sequences and "
            "pairs can be served. Use `epiframe predict`."
        )
    trained = model.provenance
    needs = [f"the column '{name}'" for name in trained.columns]
    needs += [f"the track '{name}'" for name in trained.signals.tracks]
    reason = f"it also needs {', '.join(needs)}" if needs else ""
    if not trained.has_dna:
        raise _unservable("it was trained on coordinates and numbers alone")
    if trained.signals.tracks or trained.signals.activity:
        raise _unservable(reason)
    try:
        model.score_rows(Examples.from_rows([_drawn(np.random.default_rng(0), model.widths)]))
    except EpiframeError as error:
        if model.reads_dna_alone:
            raise
        raise _unservable(reason or str(error).rstrip(".")) from None


def _unservable(reason: str) -> EpiframeError:
    return EpiframeError(
        f"This model cannot be served: the page takes DNA, and {reason}. "
        "Use `epiframe predict` instead."
    )


def make_example(model: Model) -> schema.Example:
    rng = np.random.default_rng(0)
    count = min(_MOST_DRAWS, model.batch_rows, _MOST_BASES // sum(model.widths) + 2)
    rows = [_drawn(rng, model.widths) for _ in range(count)]
    found = model.score_rows(Examples.from_rows(rows))
    columns = range(len(model.classes))[::-1][:_MOST_CLASSES]
    chosen = list(dict.fromkeys(_bred(model, rng, rows, found, column) for column in columns))
    if wording.measurement(model):
        chosen.append(rows[found.argmin()])
    if model.window:  # one long enough to slide along, with the other classes in its middle
        pieces = [row.sequences[0] for row in (chosen[-1], *chosen, chosen[-1])]
        copies = model.lengths[0, 2] // sum(map(len, pieces)) + 1
        chosen.insert(0, Row("", ("".join(pieces) * copies,)))
    texts = ["" for _ in model.widths]
    for number, row in enumerate(chosen, start=1):
        for part, text in enumerate(row.sequences):
            lines = (text[start : start + _LINE] for start in range(0, len(text), _LINE))
            place = "" if model.reads_dna_alone else f"|{row.places[part]}"
            texts[part] += "\n".join([f">made_up_{number}{place}", *lines, ""])
    return schema.Example(**dict(zip(schema.Example.model_fields, texts, strict=False)))


def _bred(
    model: Model, rng: np.random.Generator, rows: list[Row], found: np.ndarray, column: int
) -> Row:
    """A row that the model puts in this class. For a rare class, no random draw may be one."""
    for _ in range(_MOST_ROUNDS):
        best = np.argsort(-found[:, column], kind="stable")[:_PARENTS]
        rows, found = [rows[index] for index in best], found[best]
        if model.target.decide(found)[0] == column:
            break
        children = [_grafted(rng, rows) for _ in range(_CHILDREN)]
        rows, found = (
            children + rows,
            np.vstack([model.score_rows(Examples.from_rows(children)), found]),
        )
    return rows[found[:, column].argmax()]


def _grafted(rng: np.random.Generator, parents: list[Row]) -> Row:
    """A parent with stretches copied in from anywhere in the others, so that good words spread."""
    child = parents[rng.integers(len(parents))]
    texts = list(child.sequences)
    for part in rng.integers(len(texts), size=_GRAFTS):
        text, donor = texts[part], parents[rng.integers(len(parents))].sequences[part]
        size = int(len(text) ** rng.uniform(0.3, 0.9))
        at, start = rng.integers(len(text) - size + 1, size=2)
        texts[part] = text[:at] + donor[start : start + size] + text[at + size :]
    return child._replace(sequences=tuple(texts))


def _drawn(rng: np.random.Generator, lengths: list[int]) -> Row:
    sequences, places, start = [], [], 1_000_000
    for length in lengths:
        gc = rng.uniform(0.3, 0.7)
        shares = np.array([1 - gc, gc, gc, 1 - gc]) / 2
        sequences.append(rng.choice(np.array([*"ACGT"], "S1"), length, p=shares).tobytes().decode())
        places.append(Place("chr1", start, start + length))
        start += length + int(10 ** rng.uniform(4, 6))
    return Row("example", tuple(sequences), places=tuple(places))
