"""`variants` on N alleles, beside `predict` on the same 2N windows: whole commands, on real DNA.

    EPIFRAME_DATA=... python benchmarks/variants.py [N]

The genome is bgzip, and is indexed beforehand. A tenth of the alleles are indels. Logistic
regression is the hard case: it is so quick that reading the genome counts most.
"""

import csv
import os
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import command, print_header, print_row

from epiframe.data.genome.files import FastaGenome

GENOME = str(Path(os.environ["EPIFRAME_DATA"], "genome/hg19_chr20_chrX.fa.gz").resolve())
START, END = 30_000_200, 31_999_800


def write_vcfs(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    dna = FastaGenome(GENOME).fetch("chr20", START, END + 10).upper()
    lines = []
    for offset in np.sort(rng.choice(END - START, count, replace=False)).tolist():
        ref = alt = dna[offset]
        if (draw := rng.random()) < 0.05:
            ref = dna[offset : offset + 4]
        else:
            alt = ref + "GAT" if draw < 0.1 else "ACGT".replace(ref, "")[rng.integers(3)]
        lines.append(f"chr20\t{START + offset + 1}\t.\t{ref}\t{alt}\t.\t.\t.\n")
    (folder / "sorted.vcf").write_text("".join(lines))
    rng.shuffle(lines)
    (folder / "unsorted.vcf").write_text("".join(lines))


def write_windows(table: Path, fasta: Path) -> None:
    with table.open() as rows, fasta.open("w") as file:
        for row in csv.DictReader(rows, delimiter="\t"):
            file.write(f">ref\n{row['ref_sequence']}\n>alt\n{row['alt_sequence']}\n")


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(folder: Path, count: int) -> None:
    def timed(*arguments: str) -> tuple[float, float, float]:
        before = cpu_seconds()
        seconds, gigabytes = command(*arguments, "-o", "out.tsv", folder=str(folder))
        return seconds, cpu_seconds() - before, gigabytes

    write_vcfs(folder, count)
    print_header("model", "command", "seconds", "CPU seconds", "GB", "ratio", "CPU ratio")
    for learner in ("lr", "lgbm"):
        settings = ["dataset=ienhancer", "split=given", f"model={learner}", f"output={learner}"]
        command(*settings, folder=str(folder))
        variants = ["variants", f"{learner}/model.skops", "--genome", GENOME]
        if not (fasta := folder / "windows.fa").exists():
            timed(*variants, "sorted.vcf", "--sequences")
            write_windows(folder / "out.tsv", fasta)
        peer = timed("predict", f"{learner}/model.skops", fasta.name)
        print_row(learner, f"predict, {2 * count:,}", *peer, "", "")
        for order in ("sorted", "unsorted"):
            ours = timed(*variants, f"{order}.vcf")
            ratios = ours[0] / peer[0], ours[1] / peer[1]
            print_row(learner, f"variants, {count:,} {order}", *ours, *ratios)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100_000)
