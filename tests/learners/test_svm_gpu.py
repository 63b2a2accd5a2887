"""The CUDA backend against the CPU's: on a GPU where there is one, and on an emulated block."""

import ctypes
import shutil
import subprocess
import sys
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from epiframe.errors import EpiframeError
from epiframe.learners import SVM
from epiframe.learners.svm import gpu
from epiframe.learners.svm.gpu import require_gpu

# A block's threads are coroutines, each run up to its next barrier. They take turns forwards in
# even blocks and backwards in odd ones, so that a missing barrier changes the answer.
EMULATOR = r"""
#include <math.h>
#include <ucontext.h>
#define __device__
#define __global__
#define __shared__ static
static struct { int x; } threadIdx, blockIdx;
static ucontext_t scheduler, threads[%(threads)d];
static char stacks[%(threads)d][1 << 16];
static void __syncthreads() { swapcontext(&threads[threadIdx.x], &scheduler); }

%(source)s

static void** arguments;
static int finished;

template <class... Types> static void call(void (*kernel)(Types...)) {
    struct Caller { Caller(void (*kernel)(Types...), Types... values) { kernel(values...); } };
    int next = 0;
    Caller{kernel, *(Types*)arguments[next++]...};
}

static void run_thread() { call(solve); ++finished; }

extern "C" int launch(int blocks, void** given) {
    arguments = given;
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
        for (int thread = 0; thread < THREADS; ++thread) {
            getcontext(&threads[thread]);
            threads[thread].uc_stack.ss_sp = stacks[thread];
            threads[thread].uc_stack.ss_size = sizeof stacks[thread];
            threads[thread].uc_link = &scheduler;
            makecontext(&threads[thread], run_thread, 0);
        }
        for (finished = 0; !finished;)
            for (int turn = 0; turn < THREADS; ++turn) {
                threadIdx.x = blockIdx.x & 1 ? THREADS - 1 - turn : turn;
                swapcontext(&scheduler, &threads[threadIdx.x]);
            }
        if (finished != THREADS) return 1;
    }
    return 0;
}
"""


class DeviceArray:
    """Like CuPy's arrays, it cannot be mixed with NumPy's."""

    def __init__(self, values, dtype=None):
        self.values = np.array(values, dtype)

    def __getitem__(self, rows):
        return DeviceArray(self.values[rows])

    def __matmul__(self, other):
        return DeviceArray(self.values @ other.values)

    @property
    def T(self):
        return DeviceArray(self.values.T)


def fake_cupy(count_devices, compile_kernel=None):
    return SimpleNamespace(
        cuda=SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=count_devices)),
        asarray=DeviceArray,
        zeros=lambda shape, dtype: DeviceArray(np.zeros(shape, dtype)),
        asnumpy=lambda array: array.values.copy(),
        RawKernel=compile_kernel,
    )


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    @cache
    def compile_kernel(source, name):
        path = tmp_path_factory.mktemp("emulator") / f"{name}.so"
        program = EMULATOR % {"threads": gpu.THREADS, "source": source}
        command = ["g++", "-O1", "-shared", "-fPIC", "-x", "c++", "-", "-o", path]
        subprocess.run(command, input=program, text=True, check=True)
        library = ctypes.CDLL(str(path))

        def launch(grid, block, arguments):
            assert block == (gpu.THREADS,)
            values = [
                np.array(each.values.ctypes.data if isinstance(each, DeviceArray) else each)
                for each in arguments
            ]
            addresses = (ctypes.c_void_p * len(values))(*(each.ctypes.data for each in values))
            assert library.launch(grid[0], addresses) == 0, "a thread skipped a barrier"

        return launch

    return fake_cupy(lambda: 1, compile_kernel)


@pytest.fixture(params=["emulated", "real"])
def cuda(request, monkeypatch, emulator):
    if request.param == "real":
        try:
            require_gpu()
        except EpiframeError:
            pytest.skip("there is no GPU")
    elif sys.platform == "linux" and shutil.which("g++"):
        monkeypatch.setitem(sys.modules, "cupy", emulator)
        monkeypatch.setattr(gpu, "THREADS", 8)
    else:
        pytest.skip("the emulator needs g++ on Linux")


def data(rows=90, classes=2):
    return make_classification(rows, 6, n_informative=4, n_classes=classes, random_state=0)


@pytest.mark.usefixtures("cuda")
class TestBackend:
    @pytest.mark.parametrize("memory_mb", [100, 0.02])
    def test_a_fit_matches_libsvm(self, memory_mb):
        X, y = data()
        settings = {"C": 3, "gamma": 0.1, "class_weight": {0: 1, 1: 2}, "tol": 1e-5}
        model = SVM(**settings, device="cuda", memory_mb=memory_mb).fit(X, y)
        expected = SVC(**settings).fit(X, y).decision_function(X)
        assert_allclose(model.decision_function(X), expected, atol=2e-4)

    def test_a_grid_over_several_launches_matches_the_cpu(self, monkeypatch):
        monkeypatch.setattr(gpu, "_ROWS_PER_LAUNCH", 2000)
        X, y = data(classes=3)
        folds = np.where(y == 2, 0, np.arange(len(y)) % 3)  # some problems lack a class
        candidates = [{"C": C, "gamma": gamma} for C in (0.1, 20) for gamma in (0.01, 0.5)]
        found, expected = (
            SVM(tol=1e-6, device=device).cross_validator(X, y, folds, None)(candidates)
            for device in ("cuda", "cpu")
        )
        assert_allclose(found, expected, atol=1e-3)

    def test_the_jackknife_matches_the_cpu_with_full_size_blocks(self, monkeypatch):
        monkeypatch.setattr(gpu, "THREADS", 256)
        X, y = data(40)
        found = SVM(tol=1e-4, device="cuda").leave_one_out(X, y)
        assert_allclose(found, SVM(tol=1e-4).leave_one_out(X, y), atol=5e-3)

    def test_an_unfinished_fit_warns(self, monkeypatch):
        monkeypatch.setattr(gpu, "MOST_STEPS", 3)
        with pytest.warns(ConvergenceWarning):
            SVM(device="cuda").fit(*data())


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_the_kernel_compiles(tmp_path):
    (tmp_path / "solve.cu").write_text(gpu.source())
    subprocess.run(["nvcc", "-cubin", "-Werror", "all-warnings", "solve.cu"], check=True)


def no_driver():
    raise RuntimeError("cudaErrorInsufficientDriver")


@pytest.mark.parametrize("cupy", [None, fake_cupy(lambda: 0), fake_cupy(no_driver)])
def test_a_missing_gpu_is_explained(monkeypatch, cupy):
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    with pytest.raises(EpiframeError, match=r"cuda extra.*device=cpu"):
        SVM(device="cuda").fit(*data())
