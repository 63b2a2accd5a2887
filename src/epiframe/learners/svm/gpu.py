"""The CUDA backend: one thread block solves one problem, and one launch a batch of them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from epiframe.errors import EpiframeError
from epiframe.learners.svm.blocks import spans
from epiframe.learners.svm.points import Features, Points, Selection
from epiframe.learners.svm.rbf import Singles
from epiframe.learners.svm.solver import MOST_STEPS, Problem, Solution, warn_unconverged

THREADS = 256  # a power of two
_ROWS_PER_LAUNCH = 1 << 23  # summed over its problems; a row takes 24 bytes

# The terms are those of `smo`. The kernel's entries are made from the distances as they are
# read, so that one matrix serves every gamma.
SOURCE = r"""
#define NOTHING (-1e300)

// The index that came with the block's largest value, or -1. Every thread gets the answer.
__device__ int block_argmax(double value, int index) {
    __shared__ double values[THREADS];
    __shared__ int indices[THREADS];
    const int thread = threadIdx.x;
    values[thread] = value;
    indices[thread] = index;
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (thread < half && values[thread + half] > values[thread]) {
            values[thread] = values[thread + half];
            indices[thread] = indices[thread + half];
        }
        __syncthreads();
    }
    const int winner = indices[0];
    __syncthreads();
    return winner;
}

__device__ float rbf_minus_one(float gamma, float distance) {
    return expm1f(-gamma * fmaxf(distance, 0.0f));
}

extern "C" __global__ void solve(
    const float* distances, const double* gammas, const double* tolerances,
    const double* bounds, double* coefficients, double* residuals, int* converged,
    int size, int most_steps
) {
    const long long start = (long long)blockIdx.x * size;
    bounds += start;
    coefficients += start;
    residuals += start;
    const float gamma = (float)gammas[blockIdx.x];
    const double tolerance = tolerances[blockIdx.x];

    for (int steps = 0; steps < most_steps; ++steps) {
        double best = NOTHING;
        int choice = -1;
        for (int row = threadIdx.x; row < size; row += THREADS) {
            if (coefficients[row] < fmax(bounds[row], 0.0) && residuals[row] > best) {
                best = residuals[row];
                choice = row;
            }
        }
        const int rising = block_argmax(best, choice);
        const float* from_rising = distances + (long long)(rising < 0 ? 0 : rising) * size;
        const double top = rising < 0 ? NOTHING : residuals[rising];

        best = NOTHING;
        choice = -1;
        for (int row = threadIdx.x; row < size; row += THREADS) {
            const double gap = top - residuals[row];
            if (gap >= tolerance && coefficients[row] > fmin(bounds[row], 0.0)) {
                const float curvature = fmaxf(-rbf_minus_one(gamma, from_rising[row]), 1e-20f);
                const float gain = (float)(gap * gap) / curvature;
                if (gain > best) {
                    best = gain;
                    choice = row;
                }
            }
        }
        const int falling = block_argmax(best, choice);
        if (falling < 0) {
            if (threadIdx.x == 0) converged[blockIdx.x] = 1;
            return;
        }

        const float* from_falling = distances + (long long)falling * size;
        const double ceiling = fmax(bounds[rising], 0.0), bottom = fmin(bounds[falling], 0.0);
        const double headroom = ceiling - coefficients[rising];
        const double legroom = coefficients[falling] - bottom;
        const double curvature = fmax(-2.0 * rbf_minus_one(gamma, from_rising[falling]), 1e-20);
        const double step = fmin((top - residuals[falling]) / curvature, fmin(headroom, legroom));
        const double reach = step * (1 + 1e-12);
        __syncthreads();  // all have read the pair; from here a thread touches only its own rows
        for (int row = threadIdx.x; row < size; row += THREADS) {
            const double risen = rbf_minus_one(gamma, from_rising[row]);
            residuals[row] -= step * (risen - rbf_minus_one(gamma, from_falling[row]));
            if (row == rising)
                coefficients[row] = reach >= headroom ? ceiling : coefficients[row] + step;
            if (row == falling)
                coefficients[row] = reach >= legroom ? bottom : coefficients[row] - step;
        }
    }
}
"""


def source() -> str:
    return f"#define THREADS {THREADS}\n{SOURCE}"


def require_gpu() -> Any:
    """Return CuPy if it is installed and sees a GPU. Otherwise say what to do."""
    remedy = (
        "device=cuda needs an NVIDIA GPU with its driver, and the cuda extra "
        "(in epiframe's folder, pip install '.[cuda]'). Use device=cpu to run without one."
    )
    try:
        import cupy
    except ImportError as error:
        raise EpiframeError(f"CuPy cannot be imported. {remedy}") from error
    try:
        devices = cupy.cuda.runtime.getDeviceCount()
    except (RuntimeError, OSError) as error:
        raise EpiframeError(f"No GPU can be used ({error}). {remedy}") from error
    if devices == 0:
        raise EpiframeError(f"No GPU was found. {remedy}")
    return cupy


class DevicePoints(Points):
    """Points whose matrix products are made on the GPU."""

    def __init__(self, X: Features) -> None:
        self.cupy = require_gpu()
        super().__init__(X)
        self.on_device = self.cupy.asarray(self.values)

    def products(self, rows: Selection, columns: Selection) -> Singles:
        return self.cupy.asnumpy(self.on_device[rows] @ self.on_device[columns].T)


def solve(distances: Singles, problems: Sequence[Problem]) -> Iterator[Solution]:
    """Solve each problem from zero: warm starts would chain work that can run side by side."""
    cupy = require_gpu()
    launch = cupy.RawKernel(source(), "solve")
    size, distances_on_device = len(distances), cupy.asarray(distances)
    for part in spans(len(problems), max(_ROWS_PER_LAUNCH // size, 1)):
        batch = problems[part]
        bounds = np.array([problem.bounds() for problem in batch])
        coefficients = cupy.zeros(bounds.shape, np.float64)
        residuals = cupy.asarray(np.sign(bounds))
        converged = cupy.zeros(len(batch), np.int32)
        inputs = (
            distances_on_device,
            cupy.asarray([problem.gamma for problem in batch], np.float64),
            cupy.asarray([problem.tol for problem in batch], np.float64),
            cupy.asarray(bounds),
        )
        limits = np.int32(size), np.int32(MOST_STEPS)
        launch((len(batch),), (THREADS,), (*inputs, coefficients, residuals, converged, *limits))
        if not cupy.asnumpy(converged).all():
            warn_unconverged()
        yield from map(Solution, bounds, cupy.asnumpy(coefficients), cupy.asnumpy(residuals))
