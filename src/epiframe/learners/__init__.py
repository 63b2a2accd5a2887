"""Learners: scikit-learn classifiers whose fitted state is plain data."""

from typing import Any

from epiframe import plugins


def __getattr__(name: str) -> Any:
    """`from epiframe.learners import SVM` imports that learner's library and no other."""
    for plugin in plugins.installed("model").values():
        if plugin.entry.attr == name and plugin.entry.module.startswith(__name__):
            return plugin.load()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
