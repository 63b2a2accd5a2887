"""What imports what."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

from support import in_new_process

import epiframe


def test_no_module_imports_itself_by_way_of_others():
    """Imports for types, and those inside functions, count too."""
    root = Path(epiframe.__file__).parents[1]
    files = {
        ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): file
        for file in root.glob("epiframe/**/*.py")
    }
    graph = {name: set() for name in files}
    for name, file in files.items():
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                inner = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[name] |= {each if each in files else node.module for each in inner}
    order = list(TopologicalSorter(graph).static_order())  # raises on a cycle, and names it
    assert order.index("epiframe.errors") < order.index("epiframe.cli")


def test_the_command_line_starts_without_the_large_libraries():
    loaded = in_new_process("-c", "import sys, epiframe.cli; print(*sys.modules)").stdout.split()
    assert "click" in loaded
    assert not {"numpy", "hydra", "rich", "yaml", "mlflow", "filelock"} & set(loaded)
