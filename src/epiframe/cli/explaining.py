"""Commands that say what changes to the DNA do to a model's score."""

from pathlib import Path
from typing import Any

import click

from epiframe import progress
from epiframe.cli import options
from epiframe.cli.opening import load_model, open_rows, scoring_options, sheet
from epiframe.cli.terminal import showing_progress
from epiframe.runs.layout import protect_results


@click.command()
@options.model
@click.argument("vcf", type=options.FILE)
@click.option("--genome", metavar="FASTA", required=True, help="The VCF's assembly.")
@options.output("A .tsv or .csv file, or either with .gz.")
@click.option("--promoter", metavar="PLACE", help="For a pair model: the variants' promoter.")
@click.option("--enhancer", metavar="PLACE", help="For a pair model: the variants' enhancer.")
@click.option("--sequences", is_flag=True, help="Add the two windows that were scored.")
@options.library
@options.taxon
@sheet
@options.missing
@options.n_jobs
def variants(
    model_path: Path,
    vcf: Path,
    genome: str,
    output: Path | None,
    promoter: str | None,
    enhancer: str | None,
    sequences: bool,
    library: Path | None,
    taxon: str,
    sheet: str | None,
    missing: str,
) -> None:
    """Score the effect of each allele in VCF, BED, or a table such as a GWAS summary.

    Each allele and its reference are scored on centred windows of the model's length. With a pair
    model, that window is one element, and --promoter or --enhancer names the other.

    \b
    epiframe variants run1/model.skops snps.vcf --genome hg19.fa -o effects.tsv
    epiframe variants pairs/model.skops snps.vcf --genome hg19.fa --promoter chr1:8000-10000
    """
    options.protect_inputs(output, [model_path, vcf, genome, library])
    with showing_progress(table_on_stdout=output is None):
        model = load_model(model_path)
        from epiframe.apply.variants import VariantScorer
        from epiframe.tables import write_table

        scorer = VariantScorer(model, genome, missing == "skip", enhancer, promoter, library, taxon)
        count = write_table(output, scorer.table(vcf, sequences, sheet))
        if output:
            progress.note(f"Wrote {count:,} alleles to {output}")


@click.command()
@options.model
@click.argument("inputs", nargs=-1, type=options.FILE)
@click.option(
    "-o",
    "--output",
    type=options.FILE,
    help="A folder for the tables and figures. Without it, only the effects are printed.",
)
@click.option(
    "--format",
    "formats",
    type=click.Choice(["svg", "png"]),
    multiple=True,
    default=["svg"],
    show_default=True,
    help="Of the figures; may be repeated.",
)
@click.option(
    "--logos",
    type=click.IntRange(min=0),
    default=100,
    show_default=True,
    help="Draw this many rows, from the first on.",
)
@options.library
@options.taxon
@scoring_options
def explain(
    model_path: Path,
    inputs: tuple[Path, ...],
    output: Path | None,
    formats: tuple[str, ...],
    logos: int,
    library: Path | None,
    taxon: str,
    genome: str | None,
    tracks: Any,
    missing: str,
    **reading: Any,
) -> None:
    """Show which bases and features give DNA its score.

    INPUTS is what `predict` takes. The folder gets the effect of every single-base change, as
    effects.tsv and a logo for each row, and the features that the model relies on.

    \b
    epiframe explain run1/model.skops new.fa -o explained/
    """
    if output:
        protect_results(output)
    with showing_progress(table_on_stdout=output is None):
        model = load_model(model_path)
        from epiframe.apply import explain
        from epiframe.motifs.library import open_library

        rows = open_rows(inputs, model, **reading).rows
        cutter = model.cutter(genome, missing == "skip") if genome else None
        folder = None if str(output) == "-" else output
        known = open_library(library, taxon)
        explain.write(model, rows, cutter, folder, formats, logos, known, tracks, missing == "skip")
