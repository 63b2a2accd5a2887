"""Commands that read DNA and write a table."""

from itertools import chain
from pathlib import Path
from typing import Any

import click

from epiframe import plugins, progress
from epiframe.cli import options
from epiframe.cli.terminal import showing_progress
from epiframe.errors import EpiframeError


def load_model(path: Path, trust: tuple[str, ...]) -> Any:
    with progress.task("Loading the model"):
        from epiframe.apply import model_file

        model = model_file.load(path, trust)
    if caveat := model.provenance.caveat:
        progress.note(f"This model was trained on {caveat}: its scores say nothing of real DNA.")
    return model


@click.command()
@options.model
@click.argument("inputs", nargs=-1, required=True, type=options.FILE)
@options.output("A .tsv or .csv file, or either with .gz.")
@options.genome
@options.missing
@options.trust
@options.n_jobs
def predict(
    model_path: Path,
    inputs: tuple[Path, ...],
    output: Path | None,
    genome: str | None,
    missing: str,
    trust: tuple[str, ...],
) -> None:
    """Score new DNA with a saved model.

    INPUTS is a FASTA file or a table. A pair model takes a table with `enhancer` and `promoter`,
    or two FASTA files whose records align.

    \b
    epiframe predict run1/model.skops new.fa -o scores.tsv
    """
    options.protect_inputs(output, [model_path, *inputs, genome])
    with showing_progress(table_on_stdout=output is None):
        model = load_model(model_path, trust)
        from epiframe.apply import predict
        from epiframe.data.inputs import read_rows
        from epiframe.tables import write_table

        rows = read_rows(inputs, column_names=model.provenance.column_names)
        cutter = predict.cutter_for(model, genome, missing == "skip") if genome else None
        count = write_table(output, predict.predict(model, rows, cutter))
        if output:
            progress.note(f"Wrote {count:,} scores to {output}")


@click.command()
@options.model
@click.argument("inputs", nargs=-1, type=options.FILE)
@click.option("--labels", type=options.FILE, help="For FASTA: a label a line, or id and label.")
@click.option("--positive", type=options.FILE, help="FASTA of the positive class.")
@click.option("--negative", type=options.FILE, help="FASTA of the negative class.")
@click.option("-o", "--output", type=options.FILE, help="Also write the metrics there, as JSON.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@options.genome
@options.missing
@options.trust
@options.n_jobs
def evaluate(
    model_path: Path,
    inputs: tuple[Path, ...],
    labels: Path | None,
    positive: Path | None,
    negative: Path | None,
    output: Path | None,
    as_json: bool,
    genome: str | None,
    missing: str,
    trust: tuple[str, ...],
) -> None:
    """Measure a saved model on labelled DNA.

    INPUTS is a table with `label`, or FASTA with --labels or with headers like `>name|1|testing`.
    Rows are not checked for copies of the model's training rows; a run with dataset.test is.

    \b
    epiframe evaluate run1/model.skops labelled.tsv
    epiframe evaluate run1/model.skops --positive pos.fa --negative neg.fa
    """
    by_class = positive and negative and not (inputs or labels)
    if not by_class and (positive or negative or not inputs):
        raise click.UsageError("Give either INPUTS, or both --positive and --negative.")
    options.protect_inputs(output, [model_path, *inputs, labels, positive, negative, genome])
    with showing_progress():
        model = load_model(model_path, trust)
        from epiframe.apply import predict
        from epiframe.data.fasta import read_fasta
        from epiframe.data.inputs import read_rows

        if positive and negative:
            if len(model.classes) > 2:
                raise EpiframeError("This model has more than two classes: give labelled INPUTS.")
            rows: Any = chain(*map(read_fasta, (negative, positive), model.classes))
        else:
            rows = read_rows(inputs, True, labels, model.provenance.column_names)
        cutter = predict.cutter_for(model, genome, missing == "skip") if genome else None
        metrics = predict.evaluate(model, rows, cutter)

    from epiframe.cli import reports
    from epiframe.tables import write_json

    if output:
        write_json(output, metrics)
    if as_json:
        write_json(None, metrics)
    else:
        click.echo(f"Rows: {metrics['rows']['test']:,}")
        reports.print_scores(metrics)


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=options.FILE)
@click.option("--encoder", "name", default="kmer", show_default=True, help="Any installed encoder.")
@click.option("-p", "--param", "params", multiple=True, metavar="KEY=VALUE", help="A parameter.")
@click.option("--strand", type=click.Choice(["given", "both"]), default="given")
@options.output("A .tsv, .csv, .npy, .h5 or .svm file.")
@options.genome
@click.option("--window", type=click.IntRange(min=1), multiple=True, help="Length, once a part.")
@options.missing
@options.n_jobs
def encode(
    inputs: tuple[Path, ...],
    name: str,
    params: tuple[str, ...],
    strand: str,
    output: Path | None,
    genome: str | None,
    window: tuple[int, ...],
    missing: str,
) -> None:
    """Write the features of each sequence.

    INPUTS is a FASTA file or a table; for pairs, a table or two FASTA files.

    \b
    epiframe encode new.fa --encoder pseknc -o features.tsv
    epiframe encode new.fa --encoder kmer -p k=[3,4] -o features.npy
    """
    if window and not genome:
        raise click.UsageError("--window has no effect without --genome.")
    options.protect_inputs(output, [*inputs, genome])
    with showing_progress(table_on_stdout=output is None):
        from epiframe.apply.export import export
        from epiframe.data.inputs import read_rows
        from epiframe.data.windows import Cutter, open_genome

        encoder = plugins.find("encoder", name).build(dict(map(_parameter, params)))
        cutter = None
        if genome:
            cutter = Cutter(open_genome(genome, 0), window, missing == "skip", "--missing skip")
        export(encoder, read_rows(inputs), output, strand == "both", cutter)
        if output:
            progress.note(f"Wrote {output}")


def _parameter(setting: str) -> tuple[str, Any]:
    import yaml

    key, _, value = setting.partition("=")
    try:
        return key, yaml.safe_load(value)
    except yaml.YAMLError:
        raise click.UsageError(f"Cannot read -p {setting}. Write k=3 or k=[3,4].") from None
