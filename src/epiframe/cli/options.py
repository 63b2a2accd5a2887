"""Options that several commands share."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from epiframe import threads
from epiframe.errors import EpiframeError
from epiframe.runs.layout import protect_results

FILE = click.Path(path_type=Path)


def _for_load_model(ctx: click.Context, parameter: click.Parameter, value: Any) -> None:
    ctx.meta[str(parameter.name)] = value


_of_model = partial(click.option, expose_value=False, callback=_for_load_model)
target = _of_model("--target", metavar="NAME", help="Of several targets, use only this one.")
_trust = _of_model(
    "--trust", multiple=True, metavar="TYPE", help="Accept this type in a custom model's file."
)
genome = click.option("--genome", metavar="FILE", help="FASTA or 2bit to cut the rows from.")
missing = click.option(
    "--missing",
    type=click.Choice(["error", "skip"]),
    default="error",
    help="What to do with rows that the genome or a track lacks.",
)


def _tracks(ctx: click.Context, _: click.Parameter, given: tuple[str, ...]) -> Any:
    """A list of files, or once any is named, a mapping."""
    named = [each for each in given if "=" in each and not Path(each).exists()]
    if not named:
        return [*given]
    from epiframe.data.tracks import named_tracks

    found = named_tracks([each for each in given if each not in named])
    found |= dict(each.split("=", 1) for each in named)
    if len(found) < len(given):
        raise click.BadParameter("Two files have the same name.")
    return found


tracks = click.option(
    "--tracks",
    "--track",
    multiple=True,
    metavar="[NAME=]FILE",
    callback=_tracks,
    help="bigWig or bedGraph, once for each track that the model reads.",
)
library = click.option(
    "--library",
    type=FILE,
    help="A MEME, JASPAR or HOMER file, to name motifs by in JASPAR's place.",
)
taxon = click.option(
    "--taxon",
    default="vertebrates",
    show_default=True,
    help="JASPAR's group, or else insects, plants, fungi, nematodes, urochordates or diatoms.",
)
cell_line = click.option(
    "--cell-line", metavar="NAME", help="Which to read from SPEID's file or EPIVAN's folder."
)
enhancers = click.option("--enhancers", type=FILE, help="BED, to pair with --promoters.")
promoters = click.option("--promoters", type=FILE, help="BED or GTF, to pair with --enhancers.")
max_distance = click.option(
    "--max-distance",
    type=click.IntRange(min=0),
    metavar="BASES",
    help="Form all pairs whose midpoints lie this close.",
)
n_jobs = click.option(
    "--n-jobs",
    type=click.IntRange(min=1),
    expose_value=False,
    callback=lambda ctx, _, value: value and ctx.with_resource(threads.limit(value)),
    help="Threads to use; all cores by default.",
)


def model(command: Any) -> Any:
    return click.argument("model_path", metavar="MODEL", type=FILE)(target(_trust(command)))


def output(help: str) -> Callable[[Any], Any]:
    return click.option(
        "-o",
        "--output",
        type=FILE,
        callback=lambda ctx, _, path: None if str(path) in ("-", "/dev/stdout") else path,
        help=f"{help} Standard output by default.",
    )


def track_files(tracks: Any) -> list[str]:
    return [*(tracks.values() if isinstance(tracks, dict) else tracks)]


def protect_inputs(output: Path | None, inputs: Iterable[Path | str | None]) -> None:
    """Refuse an `-o` that would replace one of the inputs, or anything of a finished run."""
    if output is None:
        return
    protect_results(output)
    if not output.exists():
        return
    if output.is_dir():
        raise EpiframeError(f"{output} is a folder. Give -o the name of a file.")
    for given in (Path(path) for path in inputs if path):
        # A folder is a run's, or EPIVAN's.
        within = (
            "model.skops",
            "**/*_enhancer*.fasta*",
            "**/*_promoter*.fasta*",
            "**/*_label*.txt*",
        )
        for file in [f for name in within for f in given.glob(name)] if given.is_dir() else [given]:
            if file.is_file() and output.samefile(file):
                raise EpiframeError(f"-o would overwrite the input {file}. Choose another name.")
