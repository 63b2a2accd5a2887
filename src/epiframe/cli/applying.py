"""Commands that read DNA and write a table."""

from itertools import chain
from pathlib import Path
from typing import Any

import click

from epiframe import plugins, progress
from epiframe.cli import options
from epiframe.cli.opening import load_model, open_rows, reading_options, scoring_options
from epiframe.cli.terminal import showing_progress
from epiframe.errors import EpiframeError

_TYPED = click.core.ParameterSource.COMMANDLINE


@click.command()
@options.model
@click.argument("inputs", nargs=-1, type=options.FILE)
@options.output("A .tsv or .csv file, or either with .gz.")
@scoring_options
def predict(
    model_path: Path,
    inputs: tuple[Path, ...],
    output: Path | None,
    genome: str | None,
    tracks: Any,
    missing: str,
    **reading: Any,
) -> None:
    """Score new DNA with a saved model.

    INPUTS is anything that training takes: FASTA, FASTQ, a table, peaks, BEDPE, SPEID's file,
    EPIVAN's folder, or two FASTA files whose records align. A table's other columns come back.

    \b
    epiframe predict run1/model.skops new.fa -o scores.tsv
    epiframe predict run2/model.skops pairs.bedpe --genome hg19.fa
    epiframe predict run2/model.skops --enhancers peaks.bed --promoters genes.gtf \\
        --max-distance 500000 --genome hg19.fa
    """
    elements = reading["enhancers"], reading["promoters"]
    files = [model_path, *inputs, *elements, genome, *options.track_files(tracks)]
    options.protect_inputs(output, files)
    with showing_progress(table_on_stdout=output is None):
        model = load_model(model_path)
        from epiframe.apply import predict
        from epiframe.tables import write_table

        rows = open_rows(inputs, model, **reading).rows
        cutter = model.cutter(genome, missing == "skip") if genome else None
        count = write_table(output, predict.predict(model, rows, cutter, tracks, missing == "skip"))
        if model.target.positive and model.target.layers[0].threshold != 0.5:
            progress.note(model.target.rule())
        if output:
            progress.note(f"Wrote {count:,} scores to {output}")


@click.command()
@options.model
@click.argument("inputs", nargs=-1, type=options.FILE)
@click.option("--labels", type=options.FILE, help="For FASTA: a label a line, or id and label.")
@click.option("--positive", type=options.FILE, help="A file of the positive class.")
@click.option("--negative", metavar="PATH", help="A file of the negative class, or `shuffled`.")
@click.option("-o", "--output", type=options.FILE, help="Also write the metrics there, as JSON.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@click.option("--scores-by", metavar="COLUMN", help="Also score each value of this column.")
@options.enhancers
@options.promoters
@options.cell_line
@reading_options
@options.genome
@options.tracks
@options.missing
@options.n_jobs
def evaluate(
    model_path: Path,
    inputs: tuple[Path, ...],
    labels: Path | None,
    positive: Path | None,
    negative: str | None,
    output: Path | None,
    as_json: bool,
    scores_by: str | None,
    enhancers: Path | None,
    promoters: Path | None,
    genome: str | None,
    tracks: Any,
    missing: str,
    **reading: Any,
) -> None:
    """Measure a saved model on labelled DNA.

    INPUTS is anything that training takes with its labels; FASTA needs --labels or headers like
    `>name|1|testing`. With --enhancers and --promoters, --positive is a file of loops.
    Peaks with --genome and no --negative get negatives of like GC content from the genome.
    The test leaves out rows that are related to the model's training rows, or marked as training.

    \b
    epiframe evaluate run1/model.skops labelled.tsv
    epiframe evaluate run1/model.skops --positive pos.fa --negative neg.fa
    epiframe evaluate run1/model.skops --positive pos.fa --negative shuffled
    epiframe evaluate run1/model.skops --positive peaks.bed --genome hg38.fa
    """
    by_class = positive and (negative or genome) and not (inputs or labels)
    if not by_class and (positive or negative or not inputs):
        raise click.UsageError(
            "Give either INPUTS, or both --positive and --negative. If you have no negatives, "
            "`--negative shuffled` makes some, and so does --genome for peaks."
        )
    files = [model_path, *inputs, labels, positive, negative, enhancers, promoters, genome]
    options.protect_inputs(output, [*files, *options.track_files(tracks)])
    with showing_progress():
        model = load_model(model_path)
        from epiframe.apply import predict
        from epiframe.apply.evaluate import beside_background, beside_shuffles, evaluate
        from epiframe.data.datasets import of_class
        from epiframe.data.negatives.shuffles import SHUFFLED

        cutter = model.cutter(genome, missing == "skip") if genome else None
        if positive:
            model = model.single("--positive")
            if not model.target.positive:
                raise EpiframeError(
                    "This model's labels are not two classes: give labelled INPUTS."
                )
            rows: Any = open_rows((positive,), model, enhancers, promoters, **reading).rows
            if negative == SHUFFLED:
                rows, cutter = beside_shuffles(model, rows, cutter), None
            elif negative:
                negatives = open_rows((Path(negative),), model, None, None, **reading).rows
                rows = chain(*map(of_class, (negatives, rows), model.classes))
            else:
                rows = beside_background(model, positive, rows, cutter)
        else:
            reading |= {"labelled": True, "labels": labels}
            rows = open_rows(inputs, model, enhancers, promoters, **reading).rows
        scored = predict.scored(model, rows, cutter, tracks, missing == "skip")
        metrics = evaluate(model, scored, scores_by)

    from epiframe.cli import reports
    from epiframe.tables import write_json

    if output:
        write_json(output, metrics)
    if as_json:
        write_json(None, metrics)
    else:
        tested, rows = metrics["rows"]["test"], sum(metrics["rows"].values())
        click.echo(f"Rows: {tested:,} to test" + f", of {rows:,}" * (tested < rows))
        reports.print_scores(metrics, ["test", "all"] if tested < rows else ["test"])
    for note in metrics["notes"]:
        click.echo(note, err=as_json)


@click.command()
@click.argument("inputs", nargs=-1, type=options.FILE)
@click.option("--encoder", "name", default="kmer", show_default=True, help="Any installed encoder.")
@click.option("-p", "--param", "params", multiple=True, metavar="KEY=VALUE", help="A parameter.")
@click.option("--strand", type=click.Choice(["given", "both"]), default="given")
@click.option("--weights", type=options.FILE, metavar="MODEL", help="Write its word weights.")
@options.target
@options.output("A .tsv, .csv, .npy, .h5 or .svm file.")
@options.enhancers
@options.promoters
@options.max_distance
@options.cell_line
@reading_options
@options.genome
@click.option("--window", type=click.IntRange(min=1), multiple=True, help="Length, once a part.")
@options.missing
@options.n_jobs
def encode(
    inputs: tuple[Path, ...],
    name: str,
    params: tuple[str, ...],
    strand: str,
    weights: Path | None,
    output: Path | None,
    genome: str | None,
    window: tuple[int, ...],
    missing: str,
    **reading: Any,
) -> None:
    """Write the features of each sequence.

    INPUTS is anything that `predict` takes. Without --window, BED is cut to 300 bases, pairs
    with no header to 3000 and 2000, and a table's elements as they are.

    \b
    epiframe encode new.fa --encoder pseknc -o features.tsv
    epiframe encode new.fa --encoder kmer -p k=[3,4] -o features.npy
    epiframe encode --weights run1 -o weights.txt    (deltaSVM's table, for model=gkm)
    """
    if weights:
        return _word_weights(weights, output)
    if window and not genome:
        raise click.UsageError("--window has no effect without --genome.")
    options.protect_inputs(output, [*inputs, reading["enhancers"], reading["promoters"], genome])
    with showing_progress(table_on_stdout=output is None):
        from epiframe.apply.export import export
        from epiframe.data.genome.cutter import Cutter
        from epiframe.data.genome.windows import open_genome

        encoder = plugins.find("encoder", name).build(dict(map(_parameter, params)))
        source, cutter = open_rows(inputs, None, **reading), None
        if genome:
            widths = window or source.window
            cutter = Cutter(open_genome(genome, 0), widths, missing == "skip")
        export(encoder, source.rows, output, strand == "both", cutter)
        if output:
            progress.note(f"Wrote {output}")


def _word_weights(model_path: Path, output: Path | None) -> None:
    context = click.get_current_context()
    for name in context.params.keys() - {"weights", "output"}:
        if context.params[name] and context.get_parameter_source(name) is _TYPED:
            raise click.UsageError("--weights goes with -o alone: it reads no DNA.")
    options.protect_inputs(output, [model_path])
    with showing_progress(table_on_stdout=output is None):
        from epiframe.apply.word_weights import write_word_weights

        write_word_weights(load_model(model_path).single("A table of weights"), output)
        if output:
            progress.note(f"Wrote {output}")


def _parameter(setting: str) -> tuple[str, Any]:
    import yaml

    key, _, value = setting.partition("=")
    try:
        return key, yaml.safe_load(value)
    except yaml.YAMLError:
        raise click.UsageError(f"Cannot read -p {setting}. Write k=3 or k=[3,4].") from None
