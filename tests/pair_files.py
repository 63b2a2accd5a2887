"""Writes (enhancer, promoter, label) triples as SPEID and EPIVAN store them."""

from pathlib import Path

import h5py
import numpy as np
from support import write_fasta


def write_speid(path, cell_lines, **options):
    with h5py.File(path, "w") as file:
        for cell, pairs in cell_lines.items():
            enhancers, promoters, labels = zip(*pairs, strict=True)
            for name, texts in (("enhancers", enhancers), ("promoters", promoters)):
                letters = np.array([list(text) for text in texts])
                hot = np.stack([letters == base for base in "ATCG"], axis=1)
                file.create_dataset(f"{cell}_X_{name}", data=hot.astype(float), **options)
            file[f"{cell}labels"] = np.array(labels, float)
    return path


def write_epivan(root, cell, **sets):
    for name, pairs in sets.items():
        (folder := Path(root, cell, name)).mkdir(parents=True)
        enhancers, promoters, labels = zip(*pairs, strict=True)
        end, chrom = ("_test", 2) if name == "test" else ("", 1)
        for part, texts, offset in (("enhancer", enhancers, 0), ("promoter", promoters, 5000)):
            starts = [10_000 * (row // 2 + 1) + offset for row in range(len(texts))]
            headers = [f"chr{chrom}:{start}-{start + 10}" for start in starts]
            write_fasta(folder / f"{cell}_{part}{end}.fasta", texts, headers)
        (folder / f"{cell}_label{end}.txt").write_text("".join(f"{label}\n" for label in labels))
    return root
