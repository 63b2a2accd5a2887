"""`epiframe scan`."""

from pathlib import Path
from typing import Any

import click

from epiframe import cluster, progress
from epiframe.cli import options
from epiframe.cli.opening import load_model, reading_options, request_for
from epiframe.cli.terminal import showing_progress

_SHARE = click.FloatRange(0, 1)


@click.command()
@options.model
@click.argument("source", metavar="INPUT")
@options.output("A .bed file of calls, or a .bedgraph of all scores; either with .gz.")
@click.option("--genome", metavar="FASTA", help="Scan only the regions that INPUT names.")
@click.option("--window", type=click.IntRange(1, 10**7), help="The training length by default.")
@click.option("--step", type=click.IntRange(1, 10**9), help="The window's length by default.")
@click.option("--fpr", type=_SHARE, help="Call at this false-positive rate.  [default: 0.01]")
@click.option("--threshold", type=float, help="Call at this score instead.")
@click.option("--forward", is_flag=True, help="Leave out the reverse strand.")
@click.option("--merge", is_flag=True, help="Join calls that overlap or touch.")
@click.option("--bedgraph", is_flag=True, help="Write every score, whatever the output's name.")
@click.option("--background", metavar="CLASS", help="Of three or more classes, the one not called.")
@click.option("--cluster", "address", metavar="local|tcp://HOST:PORT", help="Scan on Dask.")
@reading_options
@options.n_jobs
def scan(
    model_path: Path,
    source: str,
    output: Path | None,
    genome: str | None,
    window: int | None,
    step: int | None,
    fpr: float | None,
    threshold: float | None,
    forward: bool,
    merge: bool,
    bedgraph: bool,
    background: str | None,
    address: str | None,
    **reading: Any,
) -> None:
    """Slide a model along both strands of long sequences.

    INPUT is FASTA of any size, or other sequences; with --genome, a file of regions or one region.

    \b
    epiframe scan el/model.skops chr20.fa --step 1 -o enhancers.bed
    epiframe scan el/model.skops regions.bed --genome hg19.fa --step 10 --merge
    epiframe scan el/model.skops chr20:30000000-32000000 --genome hg19.fa -o track.bedgraph
    """
    name = output.name.lower().removesuffix(".gz") if output else ""
    bedgraph = bedgraph or name.endswith((".bedgraph", ".bg", ".bdg"))
    if fpr is not None and threshold is not None:
        raise click.UsageError("Give --fpr or --threshold, not both.")
    if merge and bedgraph:
        raise click.UsageError("--merge has no effect on a bedGraph, which holds every score.")
    options.protect_inputs(output, [model_path, source, genome])
    with showing_progress(table_on_stdout=output is None), cluster.connected(address):
        model = load_model(model_path)
        from epiframe.apply import calls
        from epiframe.apply.scan import Scanner, slider_for, strands_to_scan
        from epiframe.data.genome.sliding import open_tracks
        from epiframe.model.calling import Calling
        from epiframe.tables import text_output

        models = [model.single("A bedGraph")] if bedgraph else [*map(model.only, model.targets)]
        with text_output(output) as file:
            for each in models or [model]:
                slider, strands = slider_for(each, window, step), strands_to_scan(each, forward)
                calling = Calling.against(each.target, background, fpr, threshold, len(strands))
                tally = calls.Tally(Scanner(each, slider, calling, strands))
                request = request_for(each, **reading)
                scores = tally.scan(open_tracks(source, genome, each.provenance.seed, request))
                found = calls.calls(scores, tally.scanner)
                if bedgraph:
                    file.writelines(calls.bedgraph_lines(scores, slider))
                else:
                    file.writelines(calls.bed_lines(calls.merged(found) if merge else found))
                progress.note(tally.summary())
