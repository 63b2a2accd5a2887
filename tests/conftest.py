import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

REAL_DATA = Path(folder).resolve() if (folder := os.environ.get("EPIFRAME_DATA")) else None


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test works in its own folder, with its own cache and MLflow store."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EPIFRAME_CACHE", str(tmp_path / "cache"))
    # With the cache on, a test that compares two runs would compare one run with itself.
    monkeypatch.setenv("EPIFRAME_CACHE_GB", "0")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    if REAL_DATA:
        monkeypatch.setenv("EPIFRAME_DATA", str(REAL_DATA))


@pytest.fixture
def real_data():
    if REAL_DATA is None:
        pytest.skip("EPIFRAME_DATA is not set")
    return REAL_DATA


@pytest.fixture(autouse=True)
def mlflow_only_where_tested(request, monkeypatch):
    """A new store takes seconds to create, so only tests marked `tracked` get one."""
    if not request.node.get_closest_marker("tracked"):
        monkeypatch.setattr("epiframe.runs.tracking.record", lambda result: None)
