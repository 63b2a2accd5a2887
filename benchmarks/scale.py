"""Time and memory from the usual size to ten times that, on decoy DNA.

python benchmarks/scale.py [pairs] [svm]

A child's peak memory starts at its parent's, so this imports no library and holds no data.
"""

import random
import sys
import tempfile
from pathlib import Path

from measure import print_header, print_row, run

STAGES = ("load", "split", "encode", "fit", "refit", "controls")


def pairs(path: Path, count: int) -> list[str]:
    """As in TargetFinder: 1:20, and each locus pairs several enhancers and promoters."""
    with path.open("w") as file:
        for row in range(count):
            chrom, start = f"chr{row // 12 % 22 + 1}", row // 264 * 200_000 + 10_000
            one, other = start + 10_000 * (row % 12 // 2), start + 100_000 + 10_000 * (row % 2)
            label = int(random.random() < 1 / 21)
            file.write(f"{chrom}\t{one}\t{one + 500}\t{chrom}\t{other}\t{other + 500}\t{label}\n")
    return ["dataset=pairs", f"dataset.path={path}"]


def svm(path: Path, count: int) -> list[str]:
    """With no signal, nearly every row is a support vector: the worst case."""
    lines = (f"chr1,{5000 * row},{5000 * row + 200},{row % 2}\n" for row in range(count))
    path.write_text("chrom,start,end,label\n" + "".join(lines))
    return ["experiment=ienhancer_el_published", "dataset=table", f"dataset.path={path}"]


JOBS = {"pairs": (pairs, (45_000, 150_000, 450_000)), "svm": (svm, (3000, 10_000, 30_000))}

if __name__ == "__main__":
    random.seed(0)
    print_header("job", "rows", "seconds", "GB", *STAGES)
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or JOBS:
            write, sizes = JOBS[name]
            for size in sizes:
                metrics, whole = run(*write(Path(folder, "rows.txt"), size), "dataset.genome=decoy")
                stages = (f"{metrics['seconds'][stage]:.0f}" for stage in STAGES)
                print_row(
                    name, f"{size:,}", f"{whole.seconds:.0f}", f"{whole.gigabytes:.1f}", *stages
                )
