"""The learners that read sequences, on real binding sites. Needs EPIFRAME_DATA and PyTorch.

    python benchmarks/binding.py CHR20.fa [--part fit apply auto] [--budget 60]

CHR20.fa is all of hg19's chr20, such as `20.fa.gz` in Debian's `vt-examples`. The peaks get drawn
negatives, and every fourth megabase is for testing. The other sets have their own test files.
"""

import argparse
import os
import tempfile
from pathlib import Path

import pandas as pd
from measure import command, print_header, print_row, run, timed
from networks import one_hot, same_networks, scores, two_layer_networks
from sklearn.metrics import roc_auc_score

import epiframe
from epiframe.core.sequences import Sequences
from epiframe.learners import CNN

DATA = Path(os.environ["EPIFRAME_DATA"]).resolve() / "practice"
PEAKS = ["K562.CTCF", "HepG2.FOXA1", "HepG2.CEBPB"]
SITES = ["JUND", "TP53", "Nanog"]


def peak_settings(name: str, genome: Path) -> list[str]:
    path = DATA / f"peaks/{name}.chr20.narrowPeak.gz"
    return ["dataset=bed", f"dataset.positive={path}", f"dataset.genome={genome}"]


def sites(name: str, part: str) -> pd.DataFrame:
    def read(file: str) -> pd.DataFrame:
        lines = pd.read_csv(DATA / "binding" / file, header=None)[0]
        return pd.DataFrame({"sequence": [*lines[1::2]], "label": [*lines[::2].str[1:]]})

    if name != "Nanog":
        return read(f"{name}.{part}.fasta.gz").astype({"label": int})
    kinds = enumerate(("negatives", "positives"))
    return pd.concat(read(f"{name}.{kind}_{part}.fa.gz").assign(label=n) for n, kind in kinds)


def train_and_test(name: str, genome: Path) -> list[pd.DataFrame]:
    if name in SITES:
        return [sites(name, part) for part in ("train", "test")]
    rows = epiframe.load_dataset(peak_settings(name, genome)).to_frame().astype({"label": int})
    rows, is_test = (
        rows[["chrom", "start", "end", "sequence", "label"]],
        rows.start // 10**6 % 4 == 0,
    )
    return [rows[~is_test], rows[is_test]]


def fit(genome: Path) -> None:
    train, test = train_and_test(PEAKS[0], genome)
    texts, labels, bases = [*train.sequence], train.label.to_numpy(), one_hot(train.sequence)
    CNN(nets=1).fit(texts[::20], labels[::20], both_strands=True)  # loads the kernels
    same_networks(bases[::20], labels[::20], 1)
    ours, model = timed(lambda: CNN().fit(texts, labels, both_strands=True))
    theirs, nets = timed(same_networks, bases, labels, model.nets)
    found = model.predict_proba([*test.sequence])[:, 1], scores(nets, one_hot(test.sequence))
    aurocs = [float(roc_auc_score(test.label, each)) for each in found]
    print_header("one fit", "`cnn`, s", "PyTorch, s", "times", "AUROC", "its AUROC")
    print_row(f"{len(train):,} x 300", ours, theirs, round(theirs / ours), *aurocs)


def apply(genome: Path) -> None:
    """`predict` is timed on a sample of the windows and mutants, written out, and scaled."""
    print_header("model", "job", "seconds", "GB", "`predict` on them, s", "times")
    rows = train_and_test(PEAKS[0], genome)[1]
    sample = Sequences.of([*rows.sequence])
    written = sample.windows(sample.bounds[:1] + range(100_000), 300)
    for name in ("cnn", "gkm"):
        with tempfile.TemporaryDirectory() as folder:
            command(*peak_settings(PEAKS[0], genome), f"model={name}", "output=run", folder=folder)
            Path(folder, "cut.txt").write_text("\n".join(written))
            Path(folder, "one.txt").write_text(written[0])
            Path(folder, "peaks.txt").write_text("\n".join(rows.sequence))
            whole, start_up = (
                command("predict", "run", file, "-o", "out.tsv", folder=folder).seconds
                for file in ("cut.txt", "one.txt")
            )
            each = (whole - start_up) / len(written)
            scan = command("scan", "run", str(genome), "--step", "1", "-o", "s.bed", folder=folder)
            why = command("explain", "run", "peaks.txt", "--logos", "0", "-o", "why", folder=folder)
        for job, measured, count in (
            ("`scan` of chr20 at step 1", scan, 59_505_520),  # its known bases
            (f"`explain` of {len(rows):,} peaks", why, len(rows) * 900),
        ):
            slow = round(each * count)
            print_row(name, job, *measured, slow, round(slow / measured.seconds))


def auto(genome: Path, budget: str) -> None:
    print_header(
        "data", "`auto`", "its seconds", "`cnn`", "`gkm`", "default", "PyTorch, 5x as long"
    )
    for name in (*PEAKS, *SITES):
        train, test = train_and_test(name, genome)
        with tempfile.TemporaryDirectory() as folder:
            train.to_csv(first := Path(folder, "train.csv"), index=False)
            test.to_csv(second := Path(folder, "test.csv"), index=False)
            data = ["dataset=table", f"dataset.path={first}", f"dataset.test={second}"]
            data += ["strand=both"] * (name in PEAKS)
            metrics, measured = run(*data, "experiment=auto", f"budget={budget}")
            alone = [run(*data, f"model={m}")[0]["test"]["auroc"] for m in ("cnn", "gkm", "lgbm")]
        rival: float | str = ""
        if name in PEAKS:
            bases, labels = one_hot(train.sequence), train.label.to_numpy()
            nets = two_layer_networks(bases, labels, 5 * measured.seconds)
            rival = float(roc_auc_score(test.label, scores(nets, one_hot(test.sequence))))
        print_row(name, metrics["test"]["auroc"], round(measured.seconds), *alone, rival)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {"fit": fit, "apply": apply, "auto": lambda genome: auto(genome, arguments.budget)}
    parser.add_argument("genome", type=Path)
    parser.add_argument("--part", nargs="+", choices=parts, default=parts)
    parser.add_argument("--budget", default="60")
    arguments = parser.parse_args()
    for name in arguments.part:
        parts[name](arguments.genome.resolve())
        print()


if __name__ == "__main__":
    main()
