"""Fetches public files into `EPIFRAME_DATA`, checked against pinned hashes."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from epiframe import progress
from epiframe.errors import EpiframeError
from epiframe.files import atomic, data_folder


class Download(NamedTuple):
    name: str  # the path within the data folder
    url: str
    sha256: str

    def fetch(self) -> Path:
        """The local file, downloaded first if need be."""
        path = data_folder() / self.name
        if not path.exists():
            with atomic(path) as partial:
                self._download(partial, path)
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != self.sha256:
                raise EpiframeError(
                    f"{path} is not the published file: its SHA-256 should be {self.sha256}. "
                    f"Move it away to have it downloaded again, or replace it with {self.url}"
                )
        return path

    def _download(self, partial: Path, path: Path) -> None:
        import pooch

        pooch.get_logger().setLevel("WARNING")
        progress.note(f"Downloading {self.url}")
        with progress.task(f"Bytes of {self.name}") as advance:
            downloader = pooch.HTTPDownloader(progressbar=_Bar(advance), timeout=30)
            try:
                pooch.retrieve(
                    self.url, self.sha256, partial.name, partial.parent, downloader=downloader
                )
            except (OSError, ValueError) as error:
                cause = (
                    "it arrived with the wrong hash" if type(error) is ValueError else "offline?"
                )
                raise EpiframeError(
                    f"Could not download {self.name} ({cause}). On a machine that can, save\n"
                    f"  {self.url}\nand put it at\n  {path}\n"
                    "or set EPIFRAME_DATA to a folder that `epiframe fetch` has filled."
                ) from error


class _Bar:
    """The part of tqdm's interface that pooch calls."""

    def __init__(self, advance: Any) -> None:
        self.update = advance

    def reset(self) -> None:
        self.update = lambda amount: None  # pooch then reports the whole size once more

    def close(self) -> None:
        pass
