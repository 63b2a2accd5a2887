"""Train, compare and apply predictors of regulatory DNA."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from epiframe.errors import EpiframeError

if TYPE_CHECKING:
    from epiframe.apply.explain import explain
    from epiframe.apply.variants import variant_effects
    from epiframe.experiment.launch import load_dataset, run
    from epiframe.report.motif_folder import find_motifs
    from epiframe.runs.loading import load

# OpenMP's idle threads spin by default. With one core taken by another program, that made a
# one-second XGBoost fit take forty. It must be set before the boosters are imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

__all__ = [
    "EpiframeError",
    "explain",
    "find_motifs",
    "load",
    "load_dataset",
    "run",
    "variant_effects",
]

# Imported on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "explain": "apply.explain",
    "find_motifs": "report.motif_folder",
    "variant_effects": "apply.variants",
    "load": "runs.loading",
    "load_dataset": "experiment.launch",
    "run": "experiment.launch",
}


def __dir__() -> list[str]:
    """For a notebook's Tab key."""
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
