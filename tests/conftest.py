import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from epiframe.training import budget
from epiframe.training.selection import Validator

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


@pytest.fixture(autouse=True, scope="session")
def clock():
    """No outcome may depend on the machine's speed, so a member takes the time that it states."""
    own, validate = SimpleNamespace(now=0.0, seconds=budget.stated_seconds), Validator.one

    def timed(validator, member, advance):
        own.now += own.seconds(member, validator.task) * (validator.trials(member) or 1)
        return validate(validator, member, advance)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Validator, "one", timed)
        patch.setattr("epiframe.jit.clock", lambda: own.now)
        patch.setattr("epiframe.apply.probing.time", SimpleNamespace(process_time=lambda: 0.0))
        yield own
