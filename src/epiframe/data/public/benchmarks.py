"""Public benchmarks. They are other people's work, and are downloaded, not shipped."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from epiframe.core.examples import Examples
from epiframe.data.datasets import of_class
from epiframe.data.download import Download
from epiframe.data.reader import read
from epiframe.data.request import Request
from epiframe.data.source import PAIR_WINDOW, Source, as_examples
from epiframe.errors import require_choice

_GITHUB = "https://raw.githubusercontent.com"
_IENHANCER = f"{_GITHUB}/YangHuan639/iEnhancer-RD/809aeccdaeb05c7b69e0938d49cceec2ce4a97f0"
_TARGETFINDER = f"{_GITHUB}/shwhalen/targetfinder/114e927a511f8396ca17292597d107494818e40f"
_TRANSEPI = f"{_GITHUB}/biomed-AI/TransEPI/1bf63bdcc2004c855166f8777583dbd28e74ff24"

_IENHANCER_HASHES = {
    "B_NonEnhancer": "150dbb52b489e263f43aadba03118e9dd3bf2bdcd598e3fea0aa7cddec1bc825",
    "B_StrongEnhancer": "366326bd1759d642c755ac0491bd13d741ec766d101fb704bf72ebb03ae4bfec",
    "B_WeakEnhancer": "33ba47e6566b5b2ca70e80c108b83e53fe7c9d85ff8e0e6b2ae90c76e32ea13c",
    "I_NonEnhancer": "18ffbfc1a61b1107dfd041c817df12c24344cf0cc1020a94c34d6ec94ffb0280",
    "I_StrongEnhancer": "e4a2ae6ca861bdfba7230c6b3224bd7fc20e9c0030418270a6d73565068ceea0",
    "I_WeakEnhancer": "dfa803e39b82f340a88302bccccf63cc009531c75f73875f6fdd41dcdbb16f5c",
}
_TARGETFINDER_HASHES = {
    "GM12878": "1b4292b7b57fcf7d55ab6fdcf0d88478832a310a2f27a4a063bd650ad2a738de",
    "HUVEC": "bdbbd64d192031729ca9e3100869cea03214cb215ae7a6b4c250edf4465877e6",
    "HeLa-S3": "08557875b27c09684856fcd45c154a4e0aa790350d069d8cee3fc567afebfd28",
    "IMR90": "5b3e6ade6de2bd8cbb1bb475f3243fa876e4226ba564ad9f1f32440a11d579b1",
    "K562": "aa18e325d9661f3fb6e290d6f76fee784efa12192dd4e433fb526b2f6a2f27d9",
    "NHEK": "336ad6f04f505ed13c57910e0821517d22ba56c81bb51e52963b4567d83ffe3a",
}
_BENGI_HASHES = {
    "GM12878.RNAPII-ChIAPET": "e11fab3be822c9efe3d78912de270b0169c54f020effe8f76688e6dbfe2debc0",
    "HeLa.HiC": "ab30082440b4670ea3435d0620a49f72394128d6190aeeeee6e0941327ca5b18",
    "K562.HiC": "53549a123c622e3e8b6f0b0d344311e6b47456d5922a1ccf13fd91aee39fcec8",
}

IENHANCER_FILES = {
    name: Download(f"ienhancer/{name}.txt", f"{_IENHANCER}/dataset/{name}.txt", sha256)
    for name, sha256 in _IENHANCER_HASHES.items()
}
TARGETFINDER_FILES = {
    cell: Download(
        f"targetfinder/{cell}.csv",
        f"{_TARGETFINDER}/paper/targetfinder/{cell}/output-ep/predictions-gbm.csv",
        sha256,
    )
    for cell, sha256 in _TARGETFINDER_HASHES.items()
}
BENGI_FILES = {
    name: Download(
        f"bengi/{name}-Benchmark.v3.tsv.gz",
        f"{_TRANSEPI}/data/BENGI/{name}-Benchmark.v3.tsv.gz",
        sha256,
    )
    for name, sha256 in _BENGI_HASHES.items()
}

# For each task, the class of each kind of file, with the positive class last.
_IENHANCER_TASKS = {
    "enhancer": {"Non": "non-enhancer", "Weak": "enhancer", "Strong": "enhancer"},
    "strength": {"Weak": "weak", "Strong": "strong"},
    "both": {"Non": "non-enhancer", "Weak": "weak", "Strong": "strong"},
}
_IENHANCER_MEANINGS = {
    "non-enhancer": "DNA that is not marked as an enhancer.",
    "enhancer": "DNA whose chromatin marks it as an enhancer, weak or strong.",
    "weak": "DNA whose chromatin marks it as a weak enhancer.",
    "strong": "DNA whose chromatin marks it as a strong enhancer.",
}


def ienhancer(task: str = "enhancer") -> Source:
    """Enhancers of 200 bp, with an independent test set (Liu et al. 2016 and 2018).

    `task` is `enhancer`, `strength` or `both`.
    """
    require_choice("dataset.task", task, _IENHANCER_TASKS)
    class_of = _IENHANCER_TASKS[task]
    rows = (
        replace(rows, is_test=np.full(len(rows), part == "I"))
        for part in "BI"
        for kind, label in class_of.items()
        for rows in of_class(read(IENHANCER_FILES[f"{part}_{kind}Enhancer"].fetch()).rows, label)
    )
    return _human(
        rows,
        "The iEnhancer benchmark (Liu et al. 2016 and 2018). Its labels come from the chromatin "
        "states of nine cell lines, and not from a test of activity.",
        classes=tuple(dict.fromkeys(class_of.values())),
        meanings=_IENHANCER_MEANINGS,
    )


def targetfinder(cell_line: str) -> Source:
    """Enhancer-promoter pairs of six cell lines, on hg19 (Whalen et al. 2016)."""
    require_choice("dataset.cell_line", cell_line, TARGETFINDER_FILES)
    description = f"TargetFinder's pairs in {cell_line} (Whalen et al. 2016), labelled by Hi-C."
    rows = _labelled(TARGETFINDER_FILES[cell_line])
    return _human(rows, description, window=PAIR_WINDOW, cell_line=cell_line)


def bengi(name: str) -> Source:
    """Enhancer-transcript pairs on hg19 (Moore et al. 2020; Chen et al. 2022)."""
    require_choice("dataset.name", name, BENGI_FILES)
    cell_line, assay = name.split(".")
    description = f"BENGI's pairs in {cell_line} (Moore et al. 2020), labelled by {assay}."
    return _human(
        _labelled(BENGI_FILES[name]), description, window=PAIR_WINDOW, cell_line=cell_line
    )


def _human(rows: Iterator[Examples], description: str, **facts: Any) -> Source:
    return Source(rows, assembly="hg19", species="Human", description=description, **facts)


def _labelled(download: Download) -> Iterator[Examples]:
    """Without other columns, such as TargetFinder's own prediction."""
    for rows in as_examples(read(download.fetch(), Request(labelled=True)).rows):
        yield replace(rows, others={})


# What `epiframe fetch` gets.
ienhancer.downloads = IENHANCER_FILES  # type: ignore[attr-defined]
targetfinder.downloads = TARGETFINDER_FILES  # type: ignore[attr-defined]
bengi.downloads = BENGI_FILES  # type: ignore[attr-defined]
