"""Peak memory and time of `predict` and `encode`, for 10,000 pairs and for 100,000.

python benchmarks/streaming.py

Windows are 3000 and 2000 bases of a plain FASTA genome, and each enhancer meets ten promoters.
A child's peak memory starts at its parent's, so this imports no library and holds no data.
"""

import random
import tempfile
from pathlib import Path

from measure import command, print_header, print_row

SIZES, SPACING, MEETS = (10_000, 100_000), 4000, 10
REACH = SPACING * MEETS // 2
COMMANDS = [
    "predict run SIZE.bedpe -o x.tsv",
    f"predict run --enhancers SIZE.bed --promoters promoters.bed --max-distance {REACH} -o x.tsv",
    "encode SIZE.bedpe -o x.npy",
]


def place(middle: int) -> str:
    return f"chr1\t{middle - 100}\t{middle + 100}"


def write_inputs(folder: Path) -> None:
    rng, sites = random.Random(0), range(SPACING, (max(SIZES) // MEETS + 20) * SPACING, SPACING)
    with (folder / "genome.fa").open("wb") as file:
        file.write(b">chr1\n")
        for _ in range(sites.stop // 80):
            file.write(rng.randbytes(80).translate(b"ACGT" * 64) + b"\n")
    (folder / "promoters.bed").write_text("".join(f"{place(site)}\n" for site in sites))
    for size in (1000, *SIZES):
        enhancers = [site + REACH + SPACING // 2 for site in sites[: size // MEETS]]
        (folder / f"{size}.bed").write_text("".join(f"{place(each)}\n" for each in enhancers))
        with (folder / f"{size}.bedpe").open("w") as pairs:
            for each in enhancers:
                for site in range(each - REACH + SPACING // 2, each + REACH, SPACING):
                    pairs.write(f"{place(each)}\t{place(site)}\t{rng.randrange(2)}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        data = ["dataset=pairs", "dataset.path=1000.bedpe", "dataset.genome=genome.fa"]
        command(*data, "split=random", "output=run", folder=folder)
        print_header("epiframe ... --genome genome.fa", "pairs", "seconds", "GB")
        for line in COMMANDS:
            for size in SIZES:
                arguments = [*line.replace("SIZE", str(size)).split(), "--genome", "genome.fa"]
                measured = command(*arguments, folder=folder)
                print_row(f"`{line}`", f"{size:,}", f"{measured.seconds:.1f}", measured.gigabytes)
