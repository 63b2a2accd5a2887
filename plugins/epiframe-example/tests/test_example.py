import pytest

from epiframe.testing import check_plugin

pytest.importorskip("epiframe_example")


@pytest.mark.parametrize(
    ("kind", "name"),
    [("dataset", "islands"), ("encoder", "cpg"), ("model", "centroid"), ("ensemble", "top_mean")],
)
def test_conforms(kind, name):
    check_plugin(kind, name)
