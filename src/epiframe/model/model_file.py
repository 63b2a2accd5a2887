"""`model.skops`: a zip of JSON and arrays, and for foreign objects a skops archive. No pickle."""

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from epiframe.data.opening import File, existing_file
from epiframe.errors import EpiframeError
from epiframe.files import atomic
from epiframe.model import foreign
from epiframe.model.model import Model
from epiframe.model.packing import Packer
from epiframe.model.probes import Probes
from epiframe.plugins import BrokenPluginError

FORMAT = 2
_MANIFEST = "epiframe.json"  # read first, so that a later format is told apart from damage
_CONTENT, _ARRAY, _FOREIGN = "content.json", "arrays/{}.npy", "foreign.skops"


def save(model: Model, path: File) -> None:
    model = replace(model, metrics=json.loads(json.dumps(model.metrics)))  # as in metrics.json
    write({"model": model, "probes": Probes.of(model)}, path)


def load(path: File, trust: Iterable[str] = ()) -> Model:
    """Read a model. `trust` names types to accept beyond the installed plugins' own."""
    with _opened(path) as (file, archive, manifest):
        if manifest["format"] == 1:
            from epiframe.model.format1 import migrated

            return migrated(file.read_bytes(), [*trust])
        content = _content(archive, manifest, [*trust])
        content["probes"].check(model := content["model"])
        return model


def write(content: Any, path: File) -> None:
    packed = (packer := Packer()).pack(content)
    manifest = {"format": FORMAT, "epiframe": version("epiframe"), "arrays": len(packer.arrays)}
    with (
        atomic(Path(path)) as partial,
        ZipFile(partial, "w", ZIP_DEFLATED, compresslevel=1) as file,
    ):
        file.writestr(_MANIFEST, json.dumps(manifest))
        file.writestr(_CONTENT, json.dumps(packed))
        for index, array in enumerate(packer.arrays):
            with file.open(_ARRAY.format(index), "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)
        if packer.foreign:
            file.writestr(_FOREIGN, foreign.dumps(packer.foreign))


def read(path: File, trust: Iterable[str] = ()) -> Any:
    """Whatever `write` was given."""
    with _opened(path) as (_, archive, manifest):
        return _content(archive, manifest, [*trust])


def _content(archive: ZipFile, manifest: dict[str, Any], trust: Collection[str]) -> Any:
    # Each member is read whole, so that its checksum is tested before it is used.
    stored = (BytesIO(archive.read(_ARRAY.format(index))) for index in range(manifest["arrays"]))
    packer = Packer([np.lib.format.read_array(each, allow_pickle=False) for each in stored])
    if _FOREIGN in archive.namelist():
        packer.foreign = foreign.loads(archive.read(_FOREIGN), trust)
    return packer.unpack(json.loads(archive.read(_CONTENT)))


@contextmanager
def _opened(path: File) -> Iterator[tuple[Path, ZipFile, dict[str, Any]]]:
    file = existing_file(Path(path) / "model.skops" if Path(path).is_dir() else path)
    try:
        with ZipFile(file) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] > FORMAT:
                raise foreign.RefusedError(
                    f"is in model format {manifest['format']}, and this epiframe reads up to "
                    f"{FORMAT}. Upgrade epiframe."
                )
            yield file, archive, manifest
    except foreign.RefusedError as error:
        raise EpiframeError(f"{path} {error}") from None
    except BrokenPluginError:
        raise
    except Exception as error:  # a damaged archive can fail anywhere in zipfile, skops or a learner
        raise EpiframeError(
            f"{path} is damaged, or is not an epiframe model ({type(error).__name__}: "
            f"{str(error)[:200]}). Give the model.skops of a run folder."
        ) from error
