"""From a data set plugin and its settings to a labelled `Dataset`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from epiframe import plugins, progress
from epiframe.data.dataset import Dataset
from epiframe.data.labels import find_classes, find_layered_classes
from epiframe.data.rows import Row, Source
from epiframe.data.windows import LONGEST_WINDOW, Cutter, open_genome
from epiframe.errors import EpiframeError, require_choice, require_integer

# Keys that every data set has, beside its own.
COMMON_KEYS: dict[str, Any] = {
    "test": None,
    "task": None,
    "positive_label": None,
    "negative_label": None,
    "genome": None,
    "window": None,
    "missing": "error",
}


@dataclass(frozen=True)
class Provenance:
    """How rows became sequences. A model keeps it, to treat new rows alike."""

    name: str
    nature: str = "real"  # or "simulated", or "decoy"
    window: tuple[int, ...] | None = None
    assembly: str | None = None
    strand: str = "given"
    column_names: Mapping[str, str] = field(default_factory=dict)
    seed: int = 0  # of a decoy genome
    skipped: int = 0  # rows that the genome lacks
    columns: tuple[str, ...] = ()  # the names of the rows' numeric columns

    @property
    def caveat(self) -> str:
        """What must stand beside any score on this data; empty for real DNA."""
        return {"simulated": "simulated data", "decoy": "decoy DNA"}.get(self.nature, "")


def load(name: str, settings: Mapping[str, Any], seed: int = 0) -> tuple[Dataset, Provenance]:
    plugin = plugins.find("dataset", name)
    common = COMMON_KEYS | dict(settings)
    takes = plugin.defaults()
    # A plugin that names a common key as a parameter is given its value too.
    own = {key: value for key, value in settings.items() if key in takes or key not in COMMON_KEYS}
    if "task" not in takes and common["task"] is not None:
        require_choice("dataset.task", common["task"], ["both"])

    def open_source(params: Mapping[str, Any]) -> Source:
        made = plugin.build(params, random_state=seed)
        return made if isinstance(made, Source) else Source(made)

    with progress.task("Reading the data"):
        source = open_source(own)
        rows: Iterable[Row] = source.rows
        if common["test"] is not None:
            test = open_source(_test_params(own, takes, common["test"])).rows
            rows = chain((r for r in rows if not r.test), (r._replace(test=True) for r in test))
        rows, provenance = _with_sequences(name, source, numbered(rows), common, seed)
        dataset = replace(Dataset.from_rows(rows), artifacts=source.artifacts)
    return dataset.labelled(_classes(source, dataset, common)), provenance


def numbered(rows: Iterable[Row]) -> Iterator[Row]:
    return (row._replace(number=number) for number, row in enumerate(rows))


def _test_params(own: Mapping[str, Any], defaults: Mapping[str, Any], test: Any) -> dict[str, Any]:
    """`dataset.test` replaces parameters by name, or else the first ones that are set."""
    if isinstance(test, Mapping):
        return {**own, **test}
    values = test if isinstance(test, list) else [test]
    keys = [key for key in defaults if own.get(key, defaults[key]) is not None]
    files = [key for key in keys if key in ("positive", "negative", "path", "labels")]
    if len(values) > len(keys) or len(values) < len(files):
        wanted = ",".join(key.upper() for key in files or keys)
        raise EpiframeError(
            f"dataset.test needs the same kind of input: 'dataset.test=[{wanted}]'."
        )
    return {**own, **dict(zip(keys, values, strict=False))}


def _with_sequences(
    name: str, source: Source, rows: Iterable[Row], common: Mapping[str, Any], seed: int
) -> tuple[Iterable[Row], Provenance]:
    require_choice("dataset.missing", common["missing"], ["error", "skip"])
    provenance = Provenance(
        name,
        "simulated" if source.simulated else "real",
        assembly=source.assembly,
        strand=source.strand,
        column_names=dict(source.column_names),
        seed=seed,
    )
    if common["genome"] is None:
        for key in ("window", "missing"):
            if common[key] != COMMON_KEYS[key]:
                raise EpiframeError(f"dataset.{key} has no effect without dataset.genome.")
        return require_sequences(rows, "dataset.genome=FILE (or decoy)"), provenance

    rows = list(rows)
    parts = max((len(row.places) for row in rows), default=0)
    if not parts:
        raise EpiframeError(f"dataset.genome has no effect: this {name} data has no coordinates.")
    window = _widths(common["window"], parts) or source.window
    genome = open_genome(common["genome"], seed, source.assembly)
    cut = Cutter(genome, window, common["missing"] == "skip")(rows)
    if not cut:
        raise EpiframeError(f"No row lies in {genome.name}. Is it the right genome?")
    nature = "decoy" if genome.name == "decoy" else provenance.nature
    return cut, replace(provenance, nature=nature, window=window, skipped=len(rows) - len(cut))


def require_sequences(rows: Iterable[Row], genome_option: str) -> Iterable[Row]:
    for row in rows:
        if row.places and not row.sequences:
            raise EpiframeError(
                f"{row.origin or row.where} has coordinates but no sequence. "
                f"Give the genome with {genome_option}."
            )
        yield row


def _widths(window: Any, parts: int) -> tuple[int, ...] | None:
    if window is None:
        return None
    widths = window if isinstance(window, list) else [window] * parts
    if len(widths) != parts:
        raise EpiframeError(f"dataset.window needs one length, or one for each of {parts} parts.")
    return tuple(require_integer("dataset.window", width, 1, LONGEST_WINDOW) for width in widths)


def _classes(source: Source, dataset: Dataset, common: Mapping[str, Any]) -> tuple[str, ...]:
    rows = [row for row in dataset.rows if not row.test]
    if not rows:
        raise EpiframeError("Every row is a test row, which leaves none to train on.")
    positive, negative = common["positive_label"], common["negative_label"]
    if negative is not None and common["task"] != "both":
        raise EpiframeError(
            "dataset.negative_label has no effect without dataset.task=both. "
            "For two classes, use dataset.positive_label."
        )
    declared = source.classes if positive is None and negative is None else None
    if common["task"] == "both":
        return find_layered_classes(rows, declared or (), negative, positive)
    return declared or find_classes(rows, positive)
