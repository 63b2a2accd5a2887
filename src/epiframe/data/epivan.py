"""`dataset=epivan`: the folders of Hong et al. (2020)."""

from collections.abc import Iterator
from pathlib import Path

from epiframe.core.rows import PAIR_WINDOW, Row, Source
from epiframe.data.cell_lines import choose_cell_line
from epiframe.data.fasta import read_fasta, read_side_by_side, read_with_labels
from epiframe.data.text import File
from epiframe.errors import EpiframeError

_SETS = ("imbltrain", "test")  # `train` holds shifted copies of the positives, and is never read
_LAYOUT = "<cell line>/imbltrain/<cell line>_enhancer.fasta"


def read_epivan(
    path: File, cell_line: str | None, labelled: bool, usual: str | None = None
) -> Iterator[Row]:
    """From the folder of all cell lines, that of one, or one of its sets."""
    given = Path(str(path)).expanduser()
    if not given.is_dir():
        raise EpiframeError(f"{path} is no folder. Name the one that holds {_LAYOUT}.")
    refuse_augmented(given)
    patterns = [f"{above}{name}/" for name in _SETS for above in ("", "*/")]
    files: dict[str, list[Path]] = {}
    for pattern in [""] if given.resolve().name in _SETS else patterns:
        for file in sorted(given.glob(f"{pattern}[!.]*_enhancer*.fasta*")):
            if file.name.endswith((".fasta", ".fasta.gz")):
                files.setdefault(file.name.rpartition("_enhancer")[0], []).append(file)
    if not files:
        raise EpiframeError(
            f"{path} holds no {_LAYOUT}. Name EPIVAN's data folder; `train` is not enough, "
            "as it holds augmented copies."
        )
    cell = choose_cell_line(path, list(files), cell_line, usual)
    for folder in dict.fromkeys(file.parent for file in files[cell]):
        yield from _read_set(folder, cell, labelled)


def refuse_augmented(folder: Path) -> None:
    if folder.resolve().name == "train" and (folder.resolve().parent / _SETS[0]).is_dir():
        raise EpiframeError(
            f"{folder} holds EPIVAN's augmented copies, which must not be scored. "
            "Use `imbltrain` or `test` beside it."
        )


def _read_set(folder: Path, cell: str, labelled: bool) -> Iterator[Row]:
    test = folder.resolve().name == "test"

    def file(kind: str, extension: str) -> Path:
        plain = folder / f"{cell}_{kind}{'_test' * test}{extension}"
        packed = plain.with_name(f"{plain.name}.gz")
        return packed if packed.exists() and not plain.exists() else plain

    paths, labels = [file("enhancer", ".fasta"), file("promoter", ".fasta")], file("label", ".txt")
    has_labels = labelled or labels.exists()
    first = read_with_labels(paths[0], labels) if has_labels else read_fasta(paths[0])
    for row in read_side_by_side(paths, first):
        # A header gives the element, and its sequence is a wider window around it.
        sizes = zip(row.places, map(len, row.sequences), strict=False)
        windows = tuple(place.centred(size) for place, size in sizes)
        yield row._replace(test=test, training=not test, windows=windows)


def epivan(path: File, cell_line: str | None = None) -> Source:
    """Pairs, with a test set, from your copy of EPIVAN's data (Hong et al. 2020)."""
    rows = read_epivan(path, cell_line, labelled=True)
    return Source(rows, window=PAIR_WINDOW, assembly="hg19", cell_line=cell_line)
