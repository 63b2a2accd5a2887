"""Every feature, small and large, through each interface, beside the fastest peer script.

python benchmarks/everything.py [--all [--peer NAME=PYTHON ...]]

Commands are whole processes, the best of three. Python and the web are timed with the libraries and
the model loaded, on both sides. `--all` goes on to the scripts that measure one subject each beside
the field's own tools, which takes hours. `--peer` names the interpreters of deep-forest,
descriptors, autogluon and modisco, and the file of chr20.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

from measure import command, print_header, print_row, process

HERE = Path(__file__).resolve().parent
# Rows to train on, and their inner folds; sequences; bases to scan; variants; rows to explain.
_KEYS = ("train", "folds", "rows", "bases", "vcf", "few")
SIZES = {
    "small": dict(zip(_KEYS, (2000, 5, 10, 1000, 10, 1), strict=True)),
    "large": dict(zip(_KEYS, (20_000, 3, 300_000, 200_000, 100_000, 200), strict=True)),
}
SUBJECTS = [
    "encoders.py",
    "descriptors.py {descriptors}",
    "svm.py",
    "gkm.py",
    "binding.py {chr20}",
    "regression.py {autogluon} plants",
    "regression.py {autogluon} WTC11",
    "targets.py",
    "links.py",
    "motifs.py --peer {modisco}",
    "deepforest.py {deep-forest}",
    "scan.py",
    "streaming.py",
    "variants.py",
    "web.py",
    "leakage.py",
    "controls.py",
    "ienhancer_el.py",
    "stackepi.py faster NHEK IMR90",
    "stackepi.py full NHEK",
    "stackepi.py leakage NHEK",
    "stackepi.py real",
    "auto.py ienhancer",
    "auto.py bengi",
    "auto.py practice {autogluon}",
    "scale.py",
]


def write_inputs(name: str, size: dict[str, int]) -> None:
    def fasta(kind: str, count: int, length: int = 200, letters: str = "ACGT") -> str:
        with Path(f"{name}_{kind}.fa").open("w") as file:
            for number in range(count):
                file.write(f">s{number}\n{(text := ''.join(random.choices(letters, k=length)))}\n")
        return text

    fasta("pos", size["train"] // 2, letters="ACGT" * 5 + "CG")
    for kind, count in {
        "neg": size["train"] // 2,
        "rows": size["rows"],
        "few": size["few"],
    }.items():
        fasta(kind, count)
    genome = fasta("long", 1, size["bases"])
    spots = sorted(random.sample(range(200, len(genome) - 200), size["vcf"]))
    lines = (f"s0\t{at + 1}\t.\t{genome[at]}\t{'CA'[genome[at] == 'C']}\n" for at in spots)
    Path(f"{name}.vcf").write_text("".join(lines))


def jobs(name: str) -> dict[str, tuple[str, str]]:
    """Our command and the peer's."""
    files = f"dataset.positive={name}_pos.fa dataset.negative={name}_neg.fa"
    return {
        "train": (
            f"dataset=fasta {files} output={name}",
            f"{name}_pos.fa {name}_neg.fa {SIZES[name]['folds']}",
        ),
        "encode": (f"encode {name}_rows.fa -o x.npy", f"{name}_rows.fa"),
        "predict": (f"predict {name} {name}_rows.fa -o x.tsv", f"{name}_rows.fa"),
        "scan": (f"scan {name} {name}_long.fa --step 1 -o x.bedgraph", f"{name}_long.fa"),
        "variants": (
            f"variants {name} {name}.vcf --genome {name}_long.fa -o x.tsv",
            f"{name}.vcf {name}_long.fa",
        ),
        "explain": (f"explain {name} {name}_few.fa", f"{name}_few.fa"),
    }


def row(feature: str, name: str, interface: str, ours: float, theirs: float, *more: str) -> None:
    times = (f"{seconds:.3g}" for seconds in (ours, theirs))
    print_row(feature, name, interface, *times, f"{theirs / ours:.1f}x", *more or ["", ""])


def commands(name: str) -> None:
    for feature, (ours, theirs) in jobs(name).items():
        owns, peers = [], []
        for _ in range(3):
            if feature == "train":  # each time with a new cache and MLflow store
                for folder in (name, "cache", "mlruns"):
                    shutil.rmtree(folder, ignore_errors=True)
            owns.append(command(*ours.split(), folder="."))
            peers.append(process([str(HERE / "peer_script.py"), feature, *theirs.split()], "."))
        own, peer = min(owns), min(peers)
        sizes = (f"{each.gigabytes:.2f}" for each in (own, peer))
        row(feature, name, "command", own.seconds, peer.seconds, *sizes)
    own = command("compare", name, folder=".")
    print_row("compare", name, "command", f"{own.seconds:.3g}", "", "", f"{own.gigabytes:.2f}", "")
    Path("peer.txt").rename(f"{name}.txt")


def timed(job: Callable[[], object], small: bool) -> float:
    seconds = []
    for _ in range(3 if small else 2):  # the first pays for loading, and for fresh memory
        started = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def in_process(name: str) -> None:
    import httpx
    import lightgbm
    import peer_script as peer
    from web import serving

    import epiframe
    from epiframe.encoders import Kmer

    model, booster = epiframe.load(name), lightgbm.Booster(model_file=f"{name}.txt")
    peer.scores = lambda sequences: booster.predict(peer.features(sequences))
    rows, few = (Path(f"{name}_{kind}.fa").read_text().split()[1::2] for kind in ("rows", "few"))
    files, measure = (f"{name}.vcf", f"{name}_long.fa"), partial(timed, small=name == "small")
    for feature, ours, theirs in (
        ("encode", partial(Kmer().fit_transform, rows), lambda: peer.features(peer.codes(rows))),
        ("predict", partial(model.predict_proba, rows), lambda: peer.scores(peer.codes(rows))),
        (
            "variants",
            partial(epiframe.variant_effects, model, *files),
            partial(peer.variants, *files),
        ),
        (
            "explain",
            lambda: epiframe.explain(model, few).effects,
            partial(peer.explain, f"{name}_few.fa"),
        ),
    ):
        row(feature, name, "Python", measure(ours), measure(theirs))
    with serving(name) as (url, _), httpx.Client(base_url=url, timeout=600, trust_env=False) as web:
        for feature, path in (("predict", f"{name}_rows.fa"), ("scan", f"{name}_long.fa")):

            def upload(path: str = path) -> None:
                sent = {"fasta": Path(path).read_bytes()}
                web.post("api/upload?wait=600", files=sent).raise_for_status()

            row(
                feature,
                name,
                "web",
                measure(upload),
                measure(partial(getattr(peer, feature), path)),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PYTHON")
    given = parser.parse_args()
    random.seed(0)
    print_header("feature", "input", "through", "s", "peer, s", "speed-up", "GB", "peer, GB")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        # Commands come first, because a child's peak memory starts at its parent's.
        for step in (lambda name: write_inputs(name, SIZES[name]), commands, in_process):
            for name in SIZES:
                step(name)
    peers = dict(each.split("=", 1) for each in given.peer)
    for subject in SUBJECTS * given.all:
        print(f"\n## {subject}\n", flush=True)
        try:
            script, *arguments = (word.format_map(peers) for word in subject.split())
        except KeyError as name:
            print(f"Skipped: it needs --peer {name.args[0]}=PYTHON.")
        else:
            subprocess.run([sys.executable, HERE / script, *arguments], check=True)
