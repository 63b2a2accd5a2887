"""Many problems on the same rows, sharing what the memory budget allows."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from epiframe.learners.svm import gpu
from epiframe.learners.svm.matrices import CachedKernel, FullKernel, KernelMatrix
from epiframe.learners.svm.points import Features, Points
from epiframe.learners.svm.solver import Problem, Solution, solve_chain
from epiframe.threads import Item, Output, budget, thread_map

Summary = TypeVar("Summary")
Chain = Sequence[Problem]  # of one gamma, in an order that `solve_chain` accepts


class BatchSolver:
    def __init__(self, X: Features, device: str, memory_mb: float) -> None:
        self.on_gpu = device == "cuda"
        self.points = gpu.DevicePoints(X) if self.on_gpu else Points(X)
        self.memory = int(memory_mb * 2**20)
        # The distances take one matrix, and a kernel with its working sets one and a half.
        self.kernels_that_fit = int((self.memory / (4 * len(X) ** 2) - 1) / 1.5)
        self.distances = self.points.all_distances() if self.kernels_that_fit > 0 else None

    def kernel(self, gamma: float) -> KernelMatrix:
        if self.distances is not None:
            return FullKernel(self.distances, gamma)
        return CachedKernel(self.points, gamma, self.memory)

    def solve(
        self, chains: Sequence[Chain], summarise: Callable[[Problem, Solution], Summary]
    ) -> list[list[Summary]]:
        """A summary of each problem's solution, since a grid's solutions are too many to keep."""
        if self.on_gpu and self.distances is not None:
            solutions = gpu.solve(self.distances, [problem for c in chains for problem in c])
            return [[summarise(problem, next(solutions)) for problem in c] for c in chains]

        summaries: list[list[Summary]] = [[] for _ in chains]
        chains_by_gamma: dict[float, list[int]] = {}
        for index, chain in enumerate(chains):
            chains_by_gamma.setdefault(chain[0].gamma, []).append(index)

        def solve_gamma(gamma: float) -> None:
            kernel = self.kernel(gamma)

            def solve_one(index: int) -> None:
                chain = chains[index]
                summaries[index].extend(map(summarise, chain, solve_chain(kernel, chain)))

            map_sharing(kernel, solve_one, chains_by_gamma[gamma])

        if self.kernels_that_fit >= budget():
            # Large gammas tend to be slow, and would leave threads idle if they came last.
            thread_map(solve_gamma, sorted(chains_by_gamma, reverse=True))
        else:
            for gamma in chains_by_gamma:
                solve_gamma(gamma)
        return summaries


def map_sharing(
    kernel: KernelMatrix, function: Callable[[Item], Output], items: Sequence[Item]
) -> list[Output]:
    """Side by side on a full kernel. A cached one serves one at a time, with threads of its own."""
    if isinstance(kernel, FullKernel):
        return thread_map(function, items)
    return [function(item) for item in items]
