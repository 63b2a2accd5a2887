"""What the API takes and gives. The OpenAPI schema, and so the docs page, is made from it."""

from typing import Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field

MOST_BYTES = 100_000_000  # of a request, and of its files once unpacked
MOST_SEQUENCES = 1_000_000
TOO_LARGE = (
    f"The input is larger than the limit of {MOST_BYTES // 10**6} MB, packed or unpacked. "
    "Split it, or use `epiframe scan` or `epiframe predict`, which have no limit."
)


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    step: int | None = Field(
        None, ge=1, le=10**9, description="Bases between windows: 1, or more for large inputs."
    )
    fpr: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Call at this false-positive rate, in place of the model's own threshold.",
    )
    background: str | None = Field(
        None, description="Of three or more classes in one layer, the one that is not called."
    )
    whole: bool = Field(False, description="Score every sequence whole, however long it is.")


class Pasted(Options):
    fasta: str = Field(description="FASTA text; for a pair model, the enhancers.")
    promoters: str | None = Field(None, description="For a pair model: a record for each enhancer.")


class Uploaded(Options):
    fasta: UploadFile = Field(description="A FASTA file, plain or gzip; of pairs, the enhancers.")
    promoters: UploadFile | None = Field(None, description="For a pair model: the second file.")


class Example(BaseModel):
    fasta: str
    promoters: str | None = None


class About(BaseModel):
    classes: list[str] = Field(description="Empty if it predicts a measurement.")
    measurement: str | None = Field(description="The name of that.")
    lengths: list[list[int]] = Field(description="Each part's least, median and greatest length.")
    window: int | None = Field(description="Null if the model scores only whole rows.")
    members: list[list[str]] = Field(description="For each layer.")
    trained_on: str
    species: str = Field(description="Empty if the model file does not say.")
    description: str = Field(description="Of the training data; likewise.")
    meanings: dict[str, str] = Field(description="Of each class; likewise.")
    words: dict[str, str] = Field(description="What the page calls 0 and 1, if not by number.")
    caveat: str = Field(description="Empty if the model was trained on real DNA.")
    metrics: dict[str, Any] = Field(description="Those of the run that made the model.")
    most_bytes: int = MOST_BYTES
    fingerprint: str = Field(description="Differs between models.")


class Sequence(BaseModel):
    row: int = Field(description="Its position in the input, from 0.")
    id: str = Field(description="Its header's first word; all of it if another starts alike.")
    promoter_id: str | None
    length: int
    windows: int = Field(description="How many it has.")
    width: int = Field(description="Of each window. It equals the length if it was scored whole.")
    called: int = Field(description="Windows that are not of the background class.")
    best_start: int | None = Field(description="Of the window with the highest score.")
    strand: str | None = Field(description="Of that window.")
    score: float | None = Field(description="Of that window.")
    predicted: str | None = Field(description="The class of that window.")
    probabilities: list[float] | None = Field(description="By class, if it was scored whole.")
    note: str


class Sequences(BaseModel):
    total: int
    items: list[Sequence]


class Span(BaseModel):
    start: int = Field(description="From 0, as in BED.")
    end: int
    score: float | None = Field(description="Null where too many bases are unknown.")
    predicted: str | None


class Window(Span):
    strand: str | None = Field(description="+ or -, whichever scores higher; . if both are alike.")


class Windows(BaseModel):
    total: int
    items: list[Window]


class Bin(Span):
    """Neighbouring windows, from the first one's start to the last one's end, and their best."""

    best_start: int | None
    mean: float | None


class Summary(BaseModel):
    sequences: int
    windowed: int = Field(description="How many of them were cut into windows.")
    windows: int
    called: int
    step: int
    both_strands: bool = Field(description="Whether windows were scored on each strand in turn.")
    classes: list[str] = Field(description="A measurement has none, unless `fpr` is given.")
    background: str | None = Field(description="A score is the probability of not being this.")
    threshold: float | None = Field(description="Null if none decides the class.")
    validation_fpr: float | None = Field(description="The share of negatives that reached it.")
    scale: list[float] = Field(description="All scores lie between these.")
    counts: str = Field(description="What was scored, as a sentence.")
    rule: str = Field(description="What the score means, and what it takes to be called.")
    notes: list[str]


class Status(BaseModel):
    id: str
    inputs: list[str] = Field(description="The names of the files that it scores.")
    options: Options
    state: Literal["running", "done", "failed"]
    progress: float = Field(description="From 0 to 1.")
    error: str | None
    summary: Summary | None
    sequences: Sequences | None = Field(description="The first 100, once it is done.")


class Problem(BaseModel):
    detail: str = Field(description="What is wrong, and what to do.")
