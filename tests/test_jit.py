import importlib
import pkgutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import numpy as np
from support import in_new_process

import epiframe
from epiframe import jit
from epiframe.jit import clock

HELPER = """
import numpy as np
from epiframe.encoders import kernel
STEP = 1
TABLE = np.zeros(2000, np.int64)
_FACTOR = 2

@kernel()
def scaled(x):
    return x * _FACTOR + 0
"""
USER = """
import helper
from helper import TABLE, scaled
from epiframe.encoders import kernel

@kernel()
def total(x):
    return scaled(x) + helper.STEP + TABLE[1000]
"""


def test_a_kernel_follows_what_it_imports_and_is_otherwise_not_compiled_again(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("user.py").write_text(USER)

    def total(old="", new=""):
        Path("helper.py").write_text(HELPER.replace(old, new))
        importlib.invalidate_caches()
        compiled = importlib.import_module("user").total
        found = compiled(10), bool(compiled.stats.cache_hits)
        del sys.modules["user"], sys.modules["helper"]
        return found

    assert [total(), total()] == [(21, False), (21, True)]
    assert total("STEP = 1", "STEP = 5") == (25, False)
    assert total("+ 0", "+ 100") == (121, False)
    assert total("_FACTOR = 2", "_FACTOR = 3") == (31, False)
    assert total("_FACTOR = 2", "_FACTOR = 2; TABLE[1000] = 7") == (28, False)


def fingerprints():
    names = [each.name for each in pkgutil.walk_packages(epiframe.__path__, "epiframe.")]
    sources = {name: Path(importlib.util.find_spec(name).origin) for name in names}
    modules = [importlib.import_module(n) for n in names if b"@kernel" in sources[n].read_bytes()]
    kernels = [each for module in modules for each in vars(module).values()]
    return [each._cache.fingerprint for each in kernels if hasattr(each, "py_func")]


def test_another_process_finds_every_built_in_kernel_under_the_same_key(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    done = in_new_process("-c", "import test_jit; print(*test_jit.fingerprints())")
    assert done.stdout.split() == fingerprints()
    assert len(set(fingerprints())) > 30


def test_a_cached_kernel_runs_without_numba_s_compiler():
    """Hashing text and drawing numbers rest on symbols and state outside the compiled code."""
    Path("script.py").write_text(
        "import numpy as np\nfrom numpy.random import rand\nfrom epiframe.encoders import kernel\n"
        "@kernel()\ndef f(text):\n    np.random.seed(3)\n    return {text: 1}[text] + rand()\n"
        "print(f('a'), len(f.stats.cache_hits))"
    )
    found = [in_new_process("script.py").stdout.split() for _ in range(2)]
    assert found == [[str(1 + np.random.RandomState(3).rand()), hits] for hits in "01"]


def test_the_clock_leaves_out_the_time_of_compiling(monkeypatch):
    monkeypatch.setattr(jit, "time", SimpleNamespace(monotonic=lambda: 0.0))
    before, add = clock(), numba.njit(lambda number: number + 1)
    add(1)
    compiled = clock()
    add(2)
    assert clock() == compiled < before
