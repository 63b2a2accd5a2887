"""Motifs for a person: `motifs.html`, and the section of a run's report."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from epiframe.apply.found_motifs import Motif, Motifs
from epiframe.apply.motifs import motifs_of
from epiframe.apply.probing import MOST_BASES
from epiframe.core.alphabet import BASES
from epiframe.core.examples import Examples
from epiframe.core.rows import part_names
from epiframe.model.model import Model
from epiframe.motifs.library import open_library
from epiframe.report.charts import BLUE
from epiframe.report.page import Figure, Section, Table, write_page
from epiframe.report.svg import FAINT, GRID, WIDTH, Canvas, shortened

# Letters that fill a square of 100, in Okabe and Ito's colours.
_RING = "M97 30C90 10 73 0 52 0C20 0 0 20 0 50S20 100 52 100"
_INSIDE = "C72 79 64 82 53 82C34 82 23 70 23 50S34 18 53 18C65 18 72 23 76 33Z"
_LETTERS = {
    "A": ("#009E73", "M0 100L38 0H62L100 100H77L69 76H31L23 100ZM37 59H63L50 21Z"),
    "C": ("#0072B2", f"{_RING}C74 100 91 89 98 68L77 65C75 70 76 70 75 72{_INSIDE}"),
    "G": ("#E69F00", f"{_RING}C70 100 88 95 100 85V46H54V62H78V76{_INSIDE}"),
    "T": ("#D55E00", "M0 0H100V18H62V100H38V18H0Z"),
}
_LOGO_HEIGHT, _BINS = 62, 25
_IN_REPORT, _SHARE_OF_RUN = 3, 0.1
_LEAST_SECONDS = 1.0  # under which too few rows could be looked at


def write_motif_page(path: Path, found: Motifs) -> None:
    notes = [f"The model is {found.model.metrics['name']}.", " ".join(found.notes)]
    sections = [Section("", notes)]
    if len(found):
        sections = [Section("", notes, [_table(found)], _figures(found))]
        sections.append(Section("How to read this", [_legend(found)]))
    write_page(path, "The motifs that the model learned", sections)


def motifs_command(folder: Path, data: Mapping[str, Any]) -> str:
    """On the files of a data set's settings, where it has any."""
    rows = data.get("positive") or data.get("path")
    rows = next(iter(rows.values())) if isinstance(rows, Mapping) else rows
    words = [folder / "model.skops", rows if isinstance(rows, str) else "YOUR_ROWS"]
    words += ["--genome", data["genome"]] if data.get("genome") else []
    words += ["--missing", "skip"] * (data.get("missing") == "skip")
    return shlex.join(["epiframe", "motifs", *map(str, words), "-o", "motifs/"])


def motif_section(
    model: Model, dataset: Examples, metrics: Mapping[str, Any], command: str, seconds_left: float
) -> list[Section]:
    """The top motifs, where the model beats its controls and they add little to the run's time."""
    if not model.reads_dna:
        return []
    seconds = min(_SHARE_OF_RUN * metrics["seconds"]["total"], seconds_left)
    if metrics.get("beats_control") and seconds >= _LEAST_SECONDS:
        rng = np.random.default_rng(model.provenance.seed)
        rows = dataset[rng.permutation(len(dataset))[: MOST_BASES // sum(model.widths) + 1]]
        with suppress(Exception):  # a finished run must not be lost over this
            if found := motifs_of(model, rows, open_library(), seconds / 2):
                more = f"For all of them, with their sites, run: {command}"
                kinds = " of all classes" * (model.target.task == "classification")
                notes = [f"The leading motifs in {len(rows):,} rows{kinds}. {more}", _legend(found)]
                return [Section("Motifs", notes, figures=_figures(found)[:_IN_REPORT])]
    return [Section("Motifs", [f"To see which motifs drive the score, run: {command}"])]


def _legend(found: Motifs) -> str:
    return (
        "Motifs are in the order of how much of the score they account for. An effect is the mean "
        f"change in {found.model.target.effect_unit} when the consensus is planted in shuffled "
        f"rows. Names come from {found.library.source}. Factors of one family bind alike, so a "
        "name stands for its family. Its p-value says how well the name fits, and not how much the "
        "motif matters."
    )


def _table(found: Motifs) -> Table:
    columns, several = found.columns(), len(found.outputs) > 1
    effects = [f"effect on {name}" for name in found.outputs] if several else ["effect"]
    rows: list[list[Any]] = [
        ["motif", "consensus", *effects, "rows", "sites", "match p", "also like"]
    ]
    for index, motif in enumerate(found.motifs):
        best = motif.matches[0] if motif.matches else None
        rows.append(
            [
                f"{index + 1}. {best.name if best else 'no known match'}",
                motif.consensus,
                *(f"{effect:+.3g}" for effect in motif.effects),
                f"{found.share(motif):.0%}",
                columns["sites"][index],
                best and f"{best.p_value:.0e}",
                ", ".join(each.name for each in motif.matches[1:]),
            ]
        )
    return Table(rows, words=(0, 1, len(rows[0]) - 1))


def _figures(found: Motifs) -> list[Figure]:
    figures = []
    for rank, (motif, title) in enumerate(zip(found.motifs, found.titles, strict=True), start=1):
        effect = motif.effects[motif.output]
        whose = found.outputs[motif.output] if len(found.outputs) > 1 else "the score"
        unit = " in log-odds" * (found.model.target.task == "classification")
        caption = (
            f"It {'raises' if effect > 0 else 'lowers'} {whose} by {abs(effect):.3g}{unit}, and "
            f"{found.share(motif):.0%} of the rows have a site."
        )
        figures.append(Figure(f"{rank}. {title}", _drawn(found, motif), caption))
    return figures


def _drawn(found: Motifs, motif: Motif) -> Canvas:
    """The logo, its match's in line under it, and where the sites lie."""
    canvas, best = Canvas(0), motif.matches[0] if motif.matches else None
    shown = [("Learned", motif.matrix, 0)]
    if best:
        shown.append((f"Known: {best.name} ({best.id})", best.matrix, best.offset))
    first = min(offset for *_, offset in shown)
    step = min(22, WIDTH / max(offset + len(matrix) - first for _, matrix, offset in shown))
    for title, matrix, offset in shown:
        canvas.text(0, canvas.height + 8, *shortened([title], 52), fill=FAINT)
        canvas.height += 18 + _LOGO_HEIGHT
        _logo(canvas, matrix, (offset - first) * step, step)
        canvas.height += 6
    if not best:
        canvas.text(0, canvas.height + 8, "It matches no known motif.", fill=FAINT)
        canvas.height += 24
    parts, offsets = motif.sites.sequences % found.rows.n_parts, found.offsets(motif)
    for part, name in enumerate(part_names(found.rows.n_parts)):
        half = found.rows.lengths()[:, part].max() / 2
        _places(canvas, offsets[parts == part], half, len(offsets), name)
    return canvas


def _logo(canvas: Canvas, matrix: np.ndarray, left: float, step: float) -> None:
    """On the canvas's foot. A column is as tall as its information, up to 2 bits."""
    bits = 2 + (matrix * np.log2(matrix.clip(1e-9))).sum(axis=1, keepdims=True)
    canvas.line([left, left + step * len(matrix)], [canvas.height + 1] * 2, GRID)
    for position, heights in enumerate(matrix * bits * _LOGO_HEIGHT / 2):
        top, x = float(canvas.height), left + position * step
        for base in np.argsort(heights):
            top -= (height := heights[base])
            if height > 0.4:
                colour, outline = _LETTERS[BASES[base]]
                place = f"matrix({0.0094 * step:.3f} 0 0 {height / 100:.3f} {x:.1f} {top:.1f})"
                canvas.add("path", d=outline, fill=colour, fill_rule="evenodd", transform=place)


def _places(canvas: Canvas, offsets: np.ndarray, half: float, total: int, part: str) -> None:
    counts, step = np.histogram(offsets, _BINS, (-half, half))[0], WIDTH / _BINS
    foot = canvas.height + 38
    for index, height in enumerate(32 * counts / max(counts.max(), 2 * total / _BINS)):
        box = {"x": index * step, "y": foot - height, "width": step - 1, "height": height}
        canvas.add("rect", fill=BLUE, fill_opacity=0.55, **box)
    canvas.line([0, WIDTH], [foot] * 2, GRID)
    canvas.text(0, foot + 10, f"\N{MINUS SIGN}{half:,.0f}", fill=FAINT)
    canvas.text(
        WIDTH / 2, foot + 10, f"sites, in bases from the {part}'s middle", "middle", fill=FAINT
    )
    canvas.text(WIDTH, foot + 10, f"+{half:,.0f}", "end", fill=FAINT)
    canvas.height = foot + 22
