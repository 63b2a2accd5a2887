"""What a run or a command tells the reader about a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from epiframe.data.opening import File
from epiframe.errors import require_integer


@dataclass(frozen=True)
class Request:
    labelled: bool = False  # every row must have a label
    chosen: Mapping[str, str] = field(default_factory=dict)  # by role, columns that must be used
    preferred: Mapping[str, str] = field(default_factory=dict)  # those to use if they are there
    numbers: Sequence[str] = ()  # columns to read as numbers, or as categories
    categories: Sequence[str] | None = None  # which of those, if a model has settled it
    parts: int | None = None  # of a row; it only settles files that could be read either way
    labels: File | None = None  # a file of labels, beside one that has none
    sheet: str | None = None
    count_from: int | None = None  # 0 or 1, where the format's own convention does not hold
    cell_line: str | None = None
    usual_cell_line: str | None = None  # the one that a model was trained on
    by_ids: bool = False  # rows may name their elements, which other files place
    targets: Sequence[str] = ()  # the columns of labels, if there are several
    unnamed: bool = False  # keep the other columns of a file that has no header, too

    def __post_init__(self) -> None:
        if self.count_from is not None:
            require_integer("dataset.count_from", self.count_from, 0, 1)
