"""The folders of Hong et al. (2020), in the three layouts that its scripts and their users have."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from epiframe.core.examples import Examples
from epiframe.data.formats import fasta
from epiframe.data.formats.cell_lines import choose_cell_line
from epiframe.data.formats.side_files import side_by_side, with_labels
from epiframe.data.opening import File, open_plain
from epiframe.data.request import Request
from epiframe.errors import EpiframeError

_ENHANCERS = re.compile(r"([^.].*)_enhancer(s?)(_test|)\.fasta(?:\.gz)?")
_FOLDERS = ("imbltrain", "aug/imbalanced", "imbalanced", "test", "aug")  # training rows first
_LAYOUT = "<cell line>/imbltrain/<cell line>_enhancer.fasta"


def read(path: File, request: Request) -> Iterator[Examples]:
    """From the folder of all cell lines, that of one, or one of its sets."""
    given = Path(str(path)).expanduser()
    if not given.is_dir():
        raise EpiframeError(f"{path} is no folder. Name the one that holds {_LAYOUT}.")
    refuse_augmented(given / "any.fasta", folder=True)
    patterns = [f"{above}{name}/" for name in _FOLDERS for above in ("", "*/")]
    files: dict[str, dict[Path, Path]] = {}
    for pattern in ["imbalanced/", ""] if given.resolve().name in _FOLDERS else patterns:
        for file in sorted(given.glob(f"{pattern}*_enhancer*.fasta*")):
            if (match := _ENHANCERS.fullmatch(file.name)) and not _is_augmented(file):
                files.setdefault(match[1], {}).setdefault(file.parent, file)
    if not files:
        raise EpiframeError(
            f"{path} holds no {_LAYOUT}. Name EPIVAN's data folder; `train` is not enough, "
            "as it holds augmented copies."
        )
    cell = choose_cell_line(path, list(files), request)
    marks = [_is_test(file) for file in files[cell].values()]
    if len(marks) > len(set(marks)):
        raise EpiframeError(
            f"{path} holds {cell} more than once, in {', '.join(map(str, files[cell]))}. "
            "Move one copy away, or name a folder further down."
        )
    for file in files[cell].values():
        yield from _read_set(file, request.labelled)


def _is_test(file: Path) -> bool:
    return "_test.fasta" in file.name or file.resolve().parent.name == "test"


def _is_augmented(file: Path) -> bool:
    """Whether it holds shifted copies of the positives."""
    folder = file.parent.resolve()
    if folder.name == "aug":
        return (folder / "imbalanced").is_dir() and not _is_test(file)
    return folder.name == "train" and (folder.parent / "imbltrain").is_dir()


def refuse_augmented(file: Path, folder: bool = False) -> None:
    if _is_augmented(file) and not (folder and file.parent.resolve().name == "aug"):
        raise EpiframeError(
            f"{file.parent} holds EPIVAN's augmented copies, which must not be scored. "
            "Use the test rows, or those in `imbltrain` or `imbalanced`."
        )


def _read_set(enhancers: Path, labelled: bool) -> Iterator[Examples]:
    cell, plural, ending = (_ENHANCERS.findall(enhancers.name))[0]

    def beside(name: str) -> Path:
        plain, packed = enhancers.with_name(name), enhancers.with_name(f"{name}.gz")
        return packed if packed.exists() and not plain.exists() else plain

    paths = [enhancers, beside(f"{cell}_promoter{plural}{ending}.fasta")]
    labels = beside(f"{cell}{'labels' if plural else '_label'}{ending}.txt")
    texts = [open_plain(path) for path in paths]
    for text in texts:
        if not fasta.recognises(text):
            raise EpiframeError(f"{text.name} is not FASTA: it starts with no header like '>name'.")
    files = [fasta.read(text) for text in texts]
    if labelled or labels.exists():
        files[0] = with_labels(files[0], enhancers, labels)
    for rows in side_by_side(paths, files):
        marks, places = np.full(len(rows), _is_test(enhancers)), rows.places
        if places.shape[1]:  # a header gives the element, and its sequence is a window around it
            places = places.centred(rows.lengths()).where(places.known, places)
        yield replace(rows, is_test=marks, is_training=~marks, windows=places)
