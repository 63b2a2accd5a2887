"""`epiframe motifs` and `epiframe.find_motifs`."""

from pathlib import Path
from typing import Any

from epiframe.apply.explain import gathered_within
from epiframe.apply.found_motifs import Motifs
from epiframe.apply.motifs import SECONDS, motifs_of
from epiframe.data.opening import File
from epiframe.data.source import Rows
from epiframe.data.tracks import Tracks
from epiframe.errors import remedies_spelled, require_number
from epiframe.files import require_no_results, staged
from epiframe.model.model import Model, as_argument, require_model
from epiframe.motifs.library import TAXA, open_library
from epiframe.report.motif_page import write_motif_page
from epiframe.runs.layout import protect_results
from epiframe.tables import write_table

_FILES = ("motifs.tsv", "sites.tsv", "motifs.meme", "motifs.html")
_MOST_BASES = 100_000_000


def find_motifs(model: Model, rows: Any, output: File | None = None, **options: Any) -> Motifs:
    """The motifs that drive a model's score on a file, a DataFrame or a list of sequences.

    With `output`, that folder gets the files of `epiframe motifs`. Options: `genome`, `library`,
    `taxon`, `seconds`, `tracks` and `skip_missing`.
    """
    require_model(model)
    skip = "skip_missing=True"
    with remedies_spelled(lambda key, value: skip if key == "missing" else as_argument(key, value)):
        return find_and_write(model, model.rows_of(rows), output, **options)


def find_and_write(
    model: Model,
    rows: Rows,
    output: File | None,
    genome: File | None = None,
    library: File | None = None,
    taxon: str = TAXA[0],
    seconds: float = SECONDS,
    tracks: Tracks = None,
    skip_missing: bool = False,
) -> Motifs:
    require_number("seconds", seconds, 0.1)
    if output is not None:
        protect_results(folder := Path(output))
        require_no_results(folder, _FILES)
    known = open_library(library, taxon)
    cutter = model.cutter(genome, skip_missing) if genome else None
    batches = model.batches(rows, 1 << 12, cutter, tracks, skip_missing)
    gathered = gathered_within(batches, _MOST_BASES, "A sample of them shows the same motifs.")
    found = motifs_of(model, gathered, known, seconds)
    if output is not None:
        with staged(folder, _FILES) as staging:
            table, sites, meme, page = (staging / name for name in _FILES)
            write_table(table, [found.columns()])
            write_table(sites, [found.site_columns()])
            meme.write_text(found.as_meme(), encoding="utf-8")
            write_motif_page(page, found)
    return found
