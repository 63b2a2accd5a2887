"""From a data set plugin and its settings to a labelled `Examples`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from epiframe import plugins, progress
from epiframe.core.examples import Examples
from epiframe.data.activity import with_gene_groups
from epiframe.data.datasets import listed
from epiframe.data.delimited.header import column_named
from epiframe.data.genome.cutter import LONGEST_WINDOW, Cutter, placed, require_sequences
from epiframe.data.genome.windows import open_genome
from epiframe.data.limits import within_limits
from epiframe.data.negatives.shuffles import SHUFFLED, as_fasta, with_shuffles
from epiframe.data.reader import numbered
from epiframe.data.signals import Signals, filled, outline, with_signals
from epiframe.data.source import Source, as_examples
from epiframe.data.targets import TASKS, find_target, labelled
from epiframe.data.tracks import named_tracks
from epiframe.errors import EpiframeError, remedies_spelled, require_choice, require_integer

# Keys that every data set has, beside its own.
COMMON_KEYS: dict[str, Any] = {
    "test": None,
    "task": None,
    "positive_label": None,
    "negative_label": None,
    "group": None,
    "genome": None,
    "window": None,
    "missing": "error",
    "tracks": None,
    "activity": None,
    "species": None,
    "description": None,
}
OWN_FILES = ("fasta", "table", "bed", "pairs")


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
    cell_line: str | None = None  # where the file held several
    labels: tuple[Any, ...] = ()  # the classes as the user gave them
    species: str = ""
    description: str = ""
    meanings: Mapping[str, str] = field(default_factory=dict)  # by class
    categories: tuple[str, ...] = ()  # those of the `columns` that hold words
    signals: Signals = field(default_factory=Signals)
    has_dna: bool = True
    target: str = ""  # where the model was one of several; its labels may then have gaps

    @property
    def caveat(self) -> str:
        """What must stand beside any score on this data; empty for real DNA."""
        return {"simulated": "simulated data", "decoy": "decoy DNA"}.get(self.nature, "")


def load(name: str, settings: Mapping[str, Any], seed: int = 0) -> tuple[Examples, Provenance]:
    plugin = plugins.find("dataset", name)
    common = COMMON_KEYS | dict(settings)
    takes = plugin.defaults()
    # A plugin that names a common key as a parameter is given its value too.
    own = {key: value for key, value in settings.items() if key in takes or key not in COMMON_KEYS}
    if "task" not in takes and common["task"] is not None:
        require_choice("dataset.task", common["task"], TASKS)
    if "group" not in takes and common["group"] is not None:
        raise EpiframeError(
            f"dataset.group names a column, and dataset={name} has none. Give the rows as "
            "dataset=table, with a column that says which belong together."
        )

    def open_source(params: Mapping[str, Any]) -> Source:
        made = plugin.build(params, random_state=seed)
        source = made if isinstance(made, Source) else Source(made)
        return replace(source, rows=list(within_limits(as_examples(source.rows))))

    spelling = partial(_spelled, {*takes, *COMMON_KEYS})
    with progress.task("Reading the data"), remedies_spelled(spelling):
        sources = [open_source(own)]
        if common["test"] is not None:
            sources.append(open_source(_test_params(own, plugin, common["test"])))
        cutter = _cutter(name, sources, common, seed)
        source = _joined(_completed(sources, cutter))
        batches = list(numbered(source.rows))
        count = sum(map(len, batches))
        batches, signals = _with_signals(batches, sources, common, cutter)
        dataset = _with_sequences(batches, cutter, common["missing"] == "skip")
        dataset, skipped = with_gene_groups(dataset), count - len(dataset)
        dataset = replace(dataset, artifacts=source.artifacts)
        for is_test, each in enumerate(sources):
            if each.shuffles:
                dataset = _with_shuffles(dataset, bool(is_test), seed)
    provenance = Provenance(
        name,
        "decoy" if common["genome"] == "decoy" else "simulated" if source.simulated else "real",
        tuple(cutter.widths) if cutter and cutter.widths else None,
        source.assembly,
        source.strand,
        dict(source.column_names),
        seed,
        skipped,
        source.columns,
        source.cell_line,
        species=str(common["species"] or source.species),
        description=str(common["description"] or source.description),
        meanings=dict(sources[0].meanings),
        categories=tuple(dataset.categories),
        signals=signals,
        has_dna=dataset.n_parts > 0,
    )
    target = find_target(dataset[~dataset.is_test], source, common)
    dataset = labelled(dataset, target)
    return dataset, replace(provenance, labels=dataset.given_labels())


def _spelled(keys: set[str], key: str, value: str) -> str:
    """Says which data set has a key that this one lacks."""
    if key.split(".")[0] in keys:
        return f"dataset.{key}={value}"
    others = [name for name in OWN_FILES if key in plugins.find("dataset", name).defaults()]
    return f"dataset.{key}={value} with dataset={' or '.join(others or ['table'])}"


def _test_params(own: Mapping[str, Any], plugin: plugins.Plugin, test: Any) -> dict[str, Any]:
    """`dataset.test` replaces parameters by name, or else the files or the first ones set."""
    defaults, draws = plugin.defaults(), getattr(plugin.load(), "draws_negatives", False)
    drawn = SHUFFLED if own.get("negative") == SHUFFLED else None
    draws = draws or drawn
    if isinstance(test, Mapping):
        # Negatives belong to their positives: other positives get their own, or draw them.
        other = {"negative": drawn} if draws and {"positive", "path"} & set(test) else {}
        return {**own, **other, **{key: test[key] for key in test if key != "tracks"}}
    values = test if isinstance(test, list) else [test]
    if "cell_line" in defaults and len(values) == 1 and re.fullmatch(r"[\w-]+", str(values[0])):
        return {**own, "cell_line": values[0]}
    keys = [key for key in defaults if own.get(key, defaults[key]) is not None]
    files = [key for key in keys if key in ("positive", "negative", "path", "labels")]
    if draws:
        own, files, keys = {**own, "negative": drawn}, files[:1], [*files[:1], "negative"]
    if len(values) > len(keys) or len(values) < len(files):
        wanted = ",".join(key.upper() for key in files or keys)
        raise EpiframeError(
            f"dataset.test needs the same kind of input: 'dataset.test=[{wanted}]'."
        )
    return {**own, **dict(zip(keys, values, strict=False))}


def _cutter(
    name: str, sources: list[Source], common: Mapping[str, Any], seed: int
) -> Cutter | None:
    require_choice("dataset.missing", common["missing"], ["error", "skip"])
    batches = [rows for source in sources for rows in as_examples(source.rows)]
    if common["genome"] is None:
        has_effect = {
            "window": common["tracks"] and all(rows.places.shape[1] == 1 for rows in batches),
            "missing": common["tracks"] or not all(rows.n_parts for rows in batches),
        }
        for key in has_effect:
            if common[key] != COMMON_KEYS[key] and not has_effect[key]:
                raise EpiframeError(f"dataset.{key} has no effect without dataset.genome.")
        for source in sources:
            if source.shuffles:
                require_sequences(next(as_examples(source.rows)))
        return None
    parts = max((rows.places.shape[1] for rows in batches), default=0)
    if not parts:
        raise EpiframeError(f"dataset.genome has no effect: this {name} data has no coordinates.")
    window = _widths(common["window"], parts) or sources[0].window
    genome = open_genome(common["genome"], seed, sources[0].assembly)
    return Cutter(genome, window, common["missing"] == "skip")


def _completed(sources: list[Source], cutter: Cutter | None) -> list[Source]:
    done = list(sources)
    for index, source in enumerate(sources):
        if source.complete:
            others = [rows for own in done if own is not source for rows in as_examples(own.rows)]
            done[index] = replace(source.complete(cutter, others), targets=source.targets)
    return done


def _joined(sources: list[Source]) -> Source:
    """The first source, with the second, if there is one, in place of its own test rows."""
    if len(sources) == 1:
        return sources[0]
    train, test = sources
    if train.targets != test.targets:
        wanted = ", ".join(train.targets) or "just one"
        raise EpiframeError(f"dataset.test needs the same targets, in the same order: {wanted}.")
    rows = [own[~own.is_test] for own in as_examples(train.rows)]
    for own in as_examples(test.rows):
        rows.append(replace(own, is_test=(marks := np.ones(len(own), bool)), is_training=~marks))
    artifacts = {f"test_{name}": text for name, text in test.artifacts.items()}
    return replace(train, rows=rows, artifacts={**train.artifacts, **artifacts})


def _with_signals(
    batches: list[Examples], sources: list[Source], common: Mapping[str, Any], cutter: Cutter | None
) -> tuple[list[Examples], Signals]:
    """A `dataset.test` may be of another cell type, with tracks and candidates of its own."""
    files, test = named_tracks(common["tracks"]), common["test"]
    if not (files or common["activity"] or any(rows.numbers for rows in batches)):
        return batches, Signals()
    if files and any(source.shuffles for source in sources):
        raise EpiframeError("Shuffled negatives have no signal. Remove dataset.negative=shuffled.")
    add = partial(
        with_signals,
        skip_missing=common["missing"] == "skip",
        assembly=sources[0].assembly,
        genome=cutter.genome if cutter else None,
    )
    sides = [[*own] for _, own in groupby(batches, lambda rows: test and rows.is_test.all())]
    outlines = [Examples.concatenate([*map(outline, side)]) for side in sides]
    # Over peaks of their own widths, even noise would differ from that over the negatives.
    widths = _widths(common["window"], parts := outlines[0].places.shape[1]) or sources[0].window
    window = widths[0] if widths and parts == 1 else None
    wanted = Signals(activity=listed(common["activity"]) or None, window=window)
    outlines[0], signals = add(outlines[0], files, wanted)
    if len(sides) > 1:
        if isinstance(test, Mapping) and "tracks" in test:
            with remedies_spelled(lambda _, value: f"dataset.test.tracks.{value}"):
                files = signals.matched(test["tracks"])
        elif files and len({*map(_cell_types, sources, outlines)}) > 1:
            raise EpiframeError(
                "dataset.test is of another cell type, and needs tracks of its own. Add them as "
                f"in 'dataset.test={{...,tracks:{{{signals.tracks[0]}:FILE}}}}'."
            )
        outlines[1], found = add(outlines[1], files, signals)
        found.note_differences(signals)
    whole = Examples.concatenate(outlines)
    return [own for rows in batches if len(own := filled(rows, whole))], signals


def _cell_types(source: Source, rows: Examples) -> frozenset[str | None]:
    name = column_named(rows.others, "cell_type")
    return frozenset(rows.others[name] if name else [source.cell_line])


def _with_sequences(batches: list[Examples], cutter: Cutter | None, skip_missing: bool) -> Examples:
    """Without a genome, rows need no DNA if they have something else to learn from."""
    if cutter is None:
        if any(rows.n_parts for rows in batches) or not all(
            rows.places.shape[1] == 2 or rows.numbers or rows.categories for rows in batches
        ):
            return Examples.concatenate([require_sequences(rows) for rows in batches])
        return placed(Examples.concatenate(batches), skip_missing)
    alike = groupby(batches, lambda rows: rows.n_parts)
    if not (cut := [rows for _, own in alike if len(rows := cutter(Examples.concatenate([*own])))]):
        raise EpiframeError(f"No row lies in {cutter.genome.name}. Is it the right genome?")
    cutter.report()
    return Examples.concatenate(cut)


def _with_shuffles(dataset: Examples, is_test: bool, seed: int) -> Examples:
    """Shuffles of the training rows, or of the test rows, follow all the rows."""
    own = dataset.is_test == is_test
    positives, negatives = with_shuffles(dataset[own], "0", seed)
    groups = np.array(dataset.group_texts)
    groups[own] = positives.group_texts
    numbers = dataset.row_numbers[-1] + 1 + np.arange(len(negatives))
    saved = {**dataset.artifacts, "test_" * is_test + "negatives.fa": as_fasta(negatives)}
    dataset = replace(dataset, group_texts=groups, artifacts=saved)
    return Examples.concatenate([dataset, replace(negatives, row_numbers=numbers)])


def _widths(window: Any, parts: int) -> tuple[int, ...] | None:
    if window is None:
        return None
    widths = window if isinstance(window, list) else [window] * parts
    if len(widths) != parts:
        raise EpiframeError(f"dataset.window needs one length, or one for each of {parts} parts.")
    return tuple(require_integer("dataset.window", width, 1, LONGEST_WINDOW) for width in widths)
