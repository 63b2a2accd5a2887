"""The model as MLflow loads it. Logged models name this module, so it must not move."""

import platform
from collections.abc import Mapping
from typing import Any

import yaml

from epiframe.apply.effects import as_frame, beside_frame
from epiframe.apply.predict import predict
from epiframe.core.labels import as_given
from epiframe.data.frames import is_frame
from epiframe.data.reader import read_frame
from epiframe.model import model_file
from epiframe.model.model import Model, examples_of


def descriptions(versions: Mapping[str, str]) -> dict[str, str]:
    """The files that make a folder with `model.skops` an MLflow model. A run knows its versions."""
    python = platform.python_version()
    flavor = {
        "loader_module": __name__,
        "data": "model.skops",
        "python_version": python,
        "env": {"virtualenv": "python_env.yaml", "conda": "conda.yaml"},
        "config": {"genome": None, "tracks": None, "trust": []},  # what `model_config` may set
    }
    pins = [f"{name}=={version}" for name, version in versions.items() if name != "python"]
    conda = [f"python={python}", "pip", {"pip": pins}]
    files = {
        "MLmodel": {"flavors": {"python_function": flavor}},
        "python_env.yaml": {"python": python, "build_dependencies": ["pip"], "dependencies": pins},
        "conda.yaml": {"name": "epiframe", "channels": ["conda-forge"], "dependencies": conda},
    }
    texts = {name: yaml.safe_dump(content) for name, content in files.items()}
    return texts | {"requirements.txt": "\n".join([*pins, ""])}


class _Scorer:
    def __init__(self, model: Model, genome: str | None, tracks: Any) -> None:
        self.model, self.genome, self.tracks = model, genome, tracks

    def get_raw_model(self) -> Model:
        return self.model

    def predict(self, data: Any, params: Any = None) -> Any:
        """The table of `epiframe predict`, with the frame's index, and the labels as given."""
        model = self.model
        rows = [*read_frame(data, model.request())] if is_frame(data) else [examples_of(data)]
        cutter = model.cutter(self.genome) if self.genome else None
        table = as_frame(predict(model, rows, cutter, self.tracks))
        for title, layer in zip(model.targets, model.target.layers, strict=False):
            if layer.task == "classification":
                given = dict(zip(layer.names, as_given(layer.names), strict=True))
                table[f"predicted_{title}"] = table[f"predicted_{title}"].map(given)
        if model.target.task == "classification" and not model.targets:
            given = dict(zip(model.classes, model.labels.tolist(), strict=True))
            table["predicted"] = table["predicted"].map(given)
        return beside_frame(table, data, slice(None), rows[0].others)


def _load_pyfunc(path: str, config: Mapping[str, Any]) -> _Scorer:
    return _Scorer(model_file.load(path, config["trust"]), config["genome"], config["tracks"])
