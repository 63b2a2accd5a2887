"""`epiframe motifs` on five planted motifs, beside modisco-lite, and its names beside memelite's.

    python benchmarks/motifs.py [--rows 5000] [--peer PYTHON]

PYTHON has modisco-lite, which brings memelite. Both finders get the same attributions: the
network's effects of every change of every base. Ours reads them as importances, and modisco-lite,
at its command line's defaults, as hypothetical contributions. Compiling is left out for both.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

LENGTH = 300


def peer(folder: Path) -> None:
    """Runs under the other Python."""
    import modiscolite
    from memelite import tomtom

    given = np.load(folder / "given.npz")

    def patterns(rows: slice) -> list[np.ndarray]:
        found = modiscolite.tfmodisco.TFMoDISco(
            np.eye(4, dtype=np.float32)[given["codes"][rows]],
            given["hypothetical"][rows],
            sliding_window_size=20,
            flank_size=5,
            target_seqlet_fdr=0.05,
            n_leiden_runs=2,
        )
        return [trimmed(each) for sign in found for each in sign or ()]

    def trimmed(pattern: object) -> np.ndarray:
        """As its own report does."""
        sizes = abs(pattern.contrib_scores).sum(axis=1)  # type: ignore[attr-defined]
        kept = np.flatnonzero(sizes >= 0.3 * sizes.max())
        return pattern.sequence[max(kept[0] - 4, 0) : kept[-1] + 5]  # type: ignore[attr-defined]

    patterns(slice(400))
    seconds, found = time.perf_counter(), patterns(slice(None))
    seconds = time.perf_counter() - seconds
    queries, known = (
        np.split(given[name], given[f"{name}_ends"][:-1]) for name in ("ours", "known")
    )
    p_values = tomtom(*([own.T.astype(float) for own in each] for each in (queries, known)))[0]
    result = {"seconds": seconds, "found": [own.tolist() for own in found], "p": p_values.tolist()}
    (folder / "peer.json").write_text(json.dumps(result))


def main(folder: Path, count: int, python: str) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from measure import command, print_header, print_row, timed
    from planted_motifs import matrices, planted

    import epiframe
    from epiframe.apply.mutagenesis import mutate
    from epiframe.model.model import examples_of
    from epiframe.motifs.discovery import discover
    from epiframe.motifs.library import open_library
    from epiframe.motifs.matching import likeness, tomtom

    def recovered(found: list[np.ndarray]) -> str:
        best = [max((likeness(own, true) for own in found), default=0) for true in matrices()]
        return f"{sum(each > 0.75 for each in best)} of 5, among {len(found)}"

    dna, activities, _ = planted(max(count, 5000), LENGTH)
    lines = [f"{text}\t{int(own > 0.5)}\n" for text, own in zip(dna, activities, strict=True)]
    (folder / "all.tsv").write_text("".join(["sequence\tlabel\n", *lines]))
    (folder / "rows.tsv").write_text("".join(["sequence\tlabel\n", *lines[:count]]))
    command("dataset=table", "dataset.path=all.tsv", "model=cnn", "output=run", folder=str(folder))
    for output in ("compiling", "motifs"):
        whole = command("motifs", "run", "rows.tsv", "-o", output, folder=str(folder))

    dna, model = dna[:count], epiframe.load(folder / "run")
    rows = (row for some in mutate(model, examples_of([*dna])) for row in some.each_row())
    gains = np.array([row.gains()[0] for row in rows], np.float32)
    hypothetical, codes = gains - gains.mean(axis=2, keepdims=True), dna.codes.reshape(count, -1)
    importance = np.take_along_axis(hypothetical, codes[..., None], axis=2).ravel()
    seconds, patterns = timed(discover, dna, importance)

    ours, known = [own.matrix for own in patterns], open_library()
    arrays = {"codes": codes, "hypothetical": hypothetical}
    for name, each in ("ours", ours), ("known", known.matrices):
        arrays |= {name: np.vstack(each), f"{name}_ends": np.cumsum([*map(len, each)])}
    np.savez(folder / "given.npz", **arrays)
    subprocess.run([python, __file__, "--as-peer", folder], check=True)
    theirs = json.loads((folder / "peer.json").read_text())

    print_header(f"{count:,} x {LENGTH}", "seconds", "planted motifs found")
    reported = open_library(folder / "motifs/motifs.meme").matrices
    print_row("epiframe motifs, the whole command", whole.seconds, recovered(reported))
    print_row("our patterns, from the attributions", seconds, recovered(ours))
    print_row(
        "modisco-lite, from them", theirs["seconds"], recovered([*map(np.array, theirs["found"])])
    )
    print(f"\nFrom the same attributions, we are {theirs['seconds'] / seconds:.0f} times as fast.")
    logs = np.log10(np.clip([[tomtom(own, known)[0] for own in ours], theirs["p"]], 1e-15, 1))
    same = logs[1, np.arange(len(ours)), logs[0].argmin(axis=1)] <= logs[1].min(axis=1) + 0.3
    print(
        f"Of {len(ours)} patterns, {same.sum()} have memelite's best match, or one within twice "
        f"its p-value. Log p-values correlate at {np.corrcoef(logs.reshape(2, -1))[0, 1]:.4f}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--peer", default=sys.executable)
    parser.add_argument("--as-peer", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_peer:
        peer(options.as_peer)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch), options.rows, options.peer)
