"""Enhancer-gene links, beside a script made of pandas, pybigtools and scikit-learn.

python benchmarks/links.py speed     a million made-up candidate pairs, with two bigWig tracks
python benchmarks/links.py crispr    AUPR on the CRISPR benchmark, which EPIFRAME_DATA must hold

Without an argument it runs both. The script computes the same features, and its time leaves out
the fit. Each side is a process of its own; this one imports no library and holds no data.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import command, print_header, print_row, process, run

TRACKS, CHROMOSOMES, LENGTH = ("dnase", "h3k27ac"), 20, 100_000_000
PEAKS, GENES, CANDIDATES = 7500, 1000, 50  # on each chromosome; of each gene
CRISPR = "practice/crispr/EPCrisprBenchmark_K562.GRCh38.tsv.gz"
SIGNALS = [f"{name}.RPM" for name in ("DHS", "H3K27ac", "CTCF", "H3K27me3", "H3K4me1")]
SIGNALS += ["H3K27ac.RPM.expandedRegion"]
FLAG = "measuredGeneUbiquitousExpressed"


def write_inputs() -> None:
    import numpy as np
    import pandas as pd
    import pybigtools

    rng, frames = np.random.default_rng(0), []
    sizes = {f"chr{number + 1}": LENGTH for number in range(CHROMOSOMES)}
    peaks = {c: 1000 * np.sort(rng.choice(LENGTH // 1000 - 2, PEAKS, False) + 1) for c in sizes}
    for name in TRACKS:  # three million steps, as many as a sparse real track has
        steps = (
            (chrom, start, start + 25, height)
            for chrom in sorted(sizes)
            for start, height in zip(
                (peaks[chrom][:, None] + np.arange(0, 500, 25)).ravel().tolist(),
                (rng.lognormal(0, 1, (PEAKS, 1)) * rng.random((PEAKS, 20))).ravel().tolist(),
                strict=True,
            )
        )
        pybigtools.open(f"{name}.bw", "w").write(sizes, steps)
    for chrom, starts in peaks.items():
        firsts = rng.choice(PEAKS - CANDIDATES, GENES, replace=False)
        own = starts[(firsts[:, None] + np.arange(CANDIDATES)).ravel()]
        sites = np.repeat(starts[firsts + CANDIDATES // 2] + 600, CANDIDATES)
        columns = {"chrom": chrom, "start": own, "end": own + 500, "TargetGeneTSS": sites}
        frames.append(pd.DataFrame(columns))
    pairs = pd.concat(frames, ignore_index=True)
    pairs.sample(frac=1, random_state=0).to_csv("pairs.tsv", sep="\t", index=False)
    features = peer_features(known := pairs[:20_000])
    noisy = features.abc + rng.normal(size=len(known))
    known.assign(label=noisy > noisy.quantile(0.95)).to_csv("known.tsv", sep="\t", index=False)

    import joblib

    joblib.dump(peer_model().fit(features, noisy > noisy.quantile(0.95)), "peer.joblib")


def peer_model() -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), LogisticRegression())


def peer_features(pairs: Any) -> Any:
    """Each distinct element is looked up once, in the order of the genome."""
    import numpy as np
    import pandas as pd
    import pybigtools

    sites, found = pairs.TargetGeneTSS, {}
    promoters = pd.DataFrame({"chrom": pairs.chrom, "start": sites - 500, "end": sites + 500})
    for part, places in (("enhancer", pairs[["chrom", "start", "end"]]), ("promoter", promoters)):
        groups = places.groupby([*places])
        groups.size().index.to_frame().to_csv("x.bed", sep="\t", header=False, index=False)
        numbers = groups.ngroup()
        for name in TRACKS:
            means = np.fromiter(pybigtools.open(f"{name}.bw").average_over_bed("x.bed"), float)
            found[f"{part}_{name}"] = np.nan_to_num(means)[numbers]
    features = pd.DataFrame(found, pairs.index)
    features["distance"] = abs((pairs.start + pairs.end) / 2 - sites)
    activity = np.sqrt(features.enhancer_dnase * features.enhancer_h3k27ac)
    effects = activity / features.distance.clip(5000)
    features["abc"] = effects / effects.groupby([pairs.chrom, sites]).transform("sum")
    return np.log(features + 1e-4)


def peer_predict() -> None:
    import joblib
    import pandas as pd

    features = peer_features(pairs := pd.read_csv("pairs.tsv", sep="\t", engine="pyarrow"))
    scores = joblib.load("peer.joblib").predict_proba(features)[:, 1]
    pairs.assign(score=scores, **features.drop(columns="distance")).to_csv("peer.tsv", sep="\t")


def speed() -> None:
    with tempfile.TemporaryDirectory() as folder:
        script, tracks = str(Path(__file__).absolute()), [f"{name}.bw" for name in TRACKS]
        process([script, "write_inputs"], folder)
        data = ["dataset=pairs", "dataset.path=known.tsv", f"dataset.tracks=[{','.join(tracks)}]"]
        recipe = ["encoder=joined", "encoder.encoders=[columns,distance,abc]", "model=lr"]
        command(*data, *recipe, "output=run", folder=folder)
        given = [f"--tracks={track}" for track in tracks]
        ours = command("predict", "run", "pairs.tsv", *given, "-o", "ours.tsv", folder=folder)
        theirs = process([script, "peer_predict"], folder)
    print_header(f"{CHROMOSOMES * GENES * CANDIDATES:,} pairs", "seconds", "GB")
    for name, measured in (("`epiframe predict`", ours), ("the script", theirs)):
        print_row(name, f"{measured.seconds:.1f}", f"{measured.gigabytes:.2f}")


def crispr() -> None:
    path = Path(os.environ["EPIFRAME_DATA"], CRISPR).absolute()
    data = ["dataset=pairs", f"dataset.path={path}", "dataset.label=Regulated"]
    data += ["dataset.missing=skip", f"dataset.columns=[{','.join([*SIGNALS, FLAG])}]"]
    metrics, _ = run(*data, "experiment=auto", "budget=60", "split=chromosome", "split.folds=5")

    import numpy as np
    import pandas as pd
    from sklearn.metrics import average_precision_score
    from sklearn.model_selection import GroupKFold, cross_val_predict

    table = pd.read_csv(path, sep="\t").query("startTSS > 0")
    X = np.log(table[[*SIGNALS, "distanceToTSS"]] + 0.1).assign(flag=table[FLAG])
    folds = GroupKFold(5).split(X, groups=table.chrom)
    scores = cross_val_predict(peer_model(), X, table.Regulated, cv=folds, method="predict_proba")
    print_header("five folds of chromosomes", "AUPR")
    print_row("`experiment=auto`", metrics["test"]["aupr"])
    print_row("the script", average_precision_score(table.Regulated, scores[:, 1]))
    for name in ("activity_over_distance", "distance", "chance"):
        print_row(name.replace("_", " "), metrics["controls"][name]["aupr"])


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (speed, crispr, write_inputs, peer_predict)}
    for name in sys.argv[1:] or ["speed", "crispr"]:
        jobs[name]()
