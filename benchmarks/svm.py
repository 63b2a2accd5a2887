"""The SVM beside its peers, on the same cores in one run. Prints a Markdown table.

    python benchmarks/svm.py [--part grid large jackknife windows]

`large` needs scikit-learn-intelex for its peer, and `--device cuda` a GPU.
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from itertools import product

import numpy as np
from measure import timed
from numpy.lib.stride_tricks import sliding_window_view
from sklearn import config_context
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.svm import SVC

from epiframe.data.genome.decoy import DecoyGenome
from epiframe.data.public import benchmarks
from epiframe.data.source import gathered
from epiframe.encoders import Kmer
from epiframe.learners import SVM
from epiframe.threads import budget, limit, thread_map

COSTS = 2.0 ** np.arange(-5, 11)
GAMMAS = 2.0 ** np.arange(-10, 6)
FOLDS = 5

Row = tuple[str, float, str, float, str]  # job, our seconds, peer, its seconds, note


def ienhancer(k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, labels and folds of the first layer."""
    rows = [row for row in gathered(benchmarks.ienhancer().rows).rows if not row.test]
    sequences, labels = (
        [row.sequences[0] for row in rows],
        [row.label == "enhancer" for row in rows],
    )
    folds = np.random.default_rng(0).permutation(len(labels)) % FOLDS
    return Kmer(k=k).fit_transform(sequences), np.array(labels, int), folds


def compile_kernels(device: str) -> None:
    X = np.random.default_rng(0).random((600, 4), np.float32)
    for memory_mb in (1, 100):
        model = SVM(device=device, memory_mb=memory_mb).fit(X, X[:, 0] > 0.5)
    model.predict_proba(X)
    model.predict_proba_windows([0, 1], 2, 1, [1.0], np.empty((1, 0)))


def libsvm_grid(X: np.ndarray, y: np.ndarray, folds: np.ndarray) -> float:
    """Seconds for five folds, from one. Distances are computed once, and each kernel once."""
    distance_seconds, distances = timed(lambda: euclidean_distances(X.astype(float), squared=True))
    train, test = folds != 0, folds == 0

    def search(gamma: float) -> tuple[float, float]:
        kernel_seconds, kernel = timed(lambda: np.exp(-gamma * distances))
        start = time.perf_counter()
        fitting, scoring = kernel[np.ix_(train, train)], kernel[np.ix_(test, train)]
        with config_context(assume_finite=True):
            for C in COSTS:
                SVC(C=C, kernel="precomputed").fit(fitting, y[train]).decision_function(scoring)
        return kernel_seconds, time.perf_counter() - start

    kernels, fits = np.sum(thread_map(search, list(GAMMAS)), axis=0)
    return distance_seconds + (kernels + FOLDS * fits) / budget()


def grid_search(X: np.ndarray, y: np.ndarray, folds: np.ndarray, points: int) -> float:
    """Seconds for the grid, from one fold of points spread over it, with all cores kept busy."""
    places = ((np.arange(points) + 0.5) * len(COSTS) / points).astype(int)
    pairs = zip(COSTS[places], GAMMAS[np.random.default_rng(0).permutation(places)], strict=True)
    sample = [{"C": [C], "gamma": [gamma]} for C, gamma in pairs]
    split = PredefinedSplit(np.where(folds == 0, 0, -1))
    search = GridSearchCV(SVC(), sample, cv=split, refit=False, n_jobs=budget())
    results = search.fit(X, y).cv_results_
    each = np.mean(results["mean_fit_time"] + results["mean_score_time"])
    return each * len(COSTS) * len(GAMMAS) * FOLDS / budget()


def grid(device: str) -> Iterator[Row]:
    candidates = [{"C": C, "gamma": gamma} for C, gamma in product(COSTS, GAMMAS)]
    for k, points in ((3, 16), (6, 4)):
        data = ienhancer(k)
        job = f"16 x 16 x 5 grid, k = {k}"
        ours, _ = timed(lambda data: SVM(device=device).cross_validator(*data)(candidates), data)
        yield job, ours, "LIBSVM, precomputed", libsvm_grid(*data), "peer: from 1 fold of 5"
        note = f"peer: from {points} fits of 1,280"
        yield job, ours, "GridSearchCV(SVC())", grid_search(*data, points), note


def shifted_pairs() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """46,000 x 680, as StackEPI trains on NHEK: 20 shifts of 1,150 positive pairs, and 23,000
    negative ones, cut from the decoy genome.
    """
    rng, genome = np.random.default_rng(0), DecoyGenome(0)
    pairs = list(gathered(benchmarks.targetfinder("NHEK").rows).rows)
    rng.shuffle(pairs)
    positive, negative = ([pair for pair in pairs if pair.label == label] for label in "10")
    rows = [(pair, shift) for pair in positive[:1150] for shift in range(-450, 501, 50)]
    rows += [(pair, 0) for pair in negative[:23_000]]
    parts = []
    for part, length in enumerate((3000, 2000)):
        places = [(pair.places[part].centred(length), shift) for pair, shift in rows]
        windows = [genome.fetch(p.chrom, p.start + shift, p.end + shift) for p, shift in places]
        parts.append(Kmer().fit_transform(windows))
    groups = np.r_[np.repeat(np.arange(1150), 20), np.arange(23_000)]
    return np.hstack(parts), np.repeat([1, 0], 23_000), groups % FOLDS


def fit_large(library: str, device: str) -> tuple[float, float, np.ndarray]:
    """Seconds, peak gigabytes and some decision values. Each library gets its own process."""
    X, y, folds = shifted_pairs()
    X -= X.mean(axis=0)  # the peer's float32 distances need this to reach its tolerance
    if library == "epiframe":
        compile_kernels(device)
        seconds, model = timed(SVM(C=4, gamma=64, device=device).fit, X, y, None, folds)
    else:
        from sklearnex.svm import SVC as IntelSVC

        seconds, model = timed(IntelSVC(C=4, gamma=64, cache_size=2048).fit, X, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    # From the coefficients, since the peer's own float32 sums are off by more than its solution.
    kernel = rbf_kernel(X[::100].astype(float), model.support_vectors_.astype(float), gamma=64)
    return seconds, peak, kernel @ model.dual_coef_[0] + model.intercept_


def large(device: str) -> Iterator[Row]:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        ours, peak, decisions = pool.submit(fit_large, "epiframe", device).result()
        theirs, note = np.nan, "the peer is not installed"
        if find_spec("sklearnex"):
            theirs, their_peak, expected = pool.submit(fit_large, "sklearnex", device).result()
            difference = np.abs(decisions - expected).max()
            note = f"peer: {their_peak:.1f} GB, uncalibrated; decisions differ by {difference:.4f}"
    yield "one fit, 46,000 x 680", ours, "scikit-learn-intelex", theirs, f"{peak:.1f} GB; {note}"


def jackknife(device: str) -> Iterator[Row]:
    X, y, folds = ienhancer(3)
    ours, _ = timed(SVM(C=2, gamma=32, device=device).leave_one_out, X, y, None, folds)
    rows = range(0, len(y), len(y) // (4 * budget()))[: 4 * budget()]

    def refit(row: int) -> None:
        SVC(C=2, gamma=32).fit(np.delete(X, row, axis=0), np.delete(y, row))

    theirs = timed(thread_map, refit, rows)[0] * len(y) / len(rows)
    yield "jackknife, k = 3", ours, "SVC", theirs, f"peer: from {len(rows)} refits of {len(y):,}"


def windows(device: str) -> Iterator[Row]:
    count, sample = 20_000, 100
    for k in (3, 6):
        X, y, _ = ienhancer(k)
        model = SVM(C=2, gamma=32, device=device).fit(X, y)
        peer = SVC(C=2, gamma=32).fit(X, y)
        length = 200 - k + 1
        bases = np.random.default_rng(0).integers(0, 4, count + 199)
        words = sliding_window_view(bases, k) @ 4 ** np.arange(k)[::-1]
        arguments = words, length, 1, np.full(count, 1 / length), np.empty((count, 0))
        rows = [np.bincount(words[at : at + length], minlength=4**k) for at in range(sample)]
        with limit(1):
            model.predict_proba_windows(*arguments)  # makes the tables, as a scan does once
            ours, _ = timed(model.predict_proba_windows, *arguments)
        theirs = timed(peer.decision_function, np.array(rows) / length)[0] * count / sample
        note = f"one core, {len(model.support_vectors_):,} support vectors; peer: from {sample}"
        yield f"{count:,} windows, k = {k}", ours, "SVC", theirs, note


def main() -> None:
    parts = {part.__name__: part for part in (grid, large, jackknife, windows)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    compile_kernels(arguments.device)
    print(f"{budget()} threads, device={arguments.device}\n")
    print("| job | epiframe, s | peer | peer, s | speed-up | notes |")
    print("|---|---|---|---|---|---|")
    for name in arguments.part:
        for job, ours, peer, theirs, note in parts[name](arguments.device):
            cells = job, f"{ours:.3g}", peer, f"{theirs:,.1f}", f"{theirs / ours:,.1f}x", note
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
