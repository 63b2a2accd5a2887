"""The JSON API, which the page uses too."""

import asyncio
import io
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, File, HTTPException, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from epiframe.web import downloads, schema
from epiframe.web.jobs import Input, Job
from epiframe.web.results import Results

router = APIRouter(prefix="/api", responses={"4XX": {"model": schema.Problem}})
_STILL_RUNNING: dict[int | str, Any] = {202: {"model": schema.Status}}
_LARGEST = 10**12

Wait = Annotated[float, Query(ge=0, le=600, description="Seconds to wait for the job to end.")]
Offset = Annotated[int, Query(ge=0, le=_LARGEST, description="Items to skip.")]
Limit = Annotated[int, Query(ge=1, le=10_000, description="Items to give.")]
Order = Annotated[Literal["input", "score"], Query(description="By score, the highest is first.")]
RowNumber = Annotated[int, Path(ge=0, le=_LARGEST, description="The sequence's row.")]
Start = Annotated[int, Query(ge=0, description="Only windows that start here or later.")]
End = Annotated[int | None, Query(ge=0, description="Only windows that start before here.")]


def _open_results(request: Request, id: str) -> Iterator[Results]:
    with closing(request.app.state.jobs.results(id)) as results:
        yield results


Opened = Annotated[Results, Depends(_open_results)]


def _find_sequence(results: Opened, row: RowNumber) -> Any:
    if (sequence := results.sequence(row)) is None:
        raise HTTPException(404, f"This job has no row {row}. Rows count from 0.")
    return sequence


Found = Annotated[Any, Depends(_find_sequence)]


@router.get("/model")
async def model(request: Request) -> schema.About:
    """What the model takes, what it was trained on, and how well it did."""
    return request.app.state.about


@router.get("/example", response_model_exclude_none=True)
def example(request: Request) -> schema.Example:
    """Made-up sequences that suit the model, as a body for /api/predict."""
    return request.app.state.example()


@router.post("/predict", responses=_STILL_RUNNING)
async def predict(
    request: Request, response: Response, body: schema.Pasted, wait: Wait = 30
) -> schema.Status:
    """Score FASTA text. The answer is 200 with results, or 202 if the job is still running."""
    inputs = [
        Input(name, io.BytesIO(text.encode(errors="replace")))
        for name, text in (("fasta", body.fasta), ("promoters", body.promoters))
        if text is not None
    ]
    return await _submit(request, response, inputs, body, wait)


@router.post("/upload", responses=_STILL_RUNNING)
async def upload(
    request: Request, response: Response, form: Annotated[schema.Uploaded, File()], wait: Wait = 30
) -> schema.Status:
    """Score FASTA files, sent as a multipart form. It answers as /api/predict does."""
    files = filter(None, (form.fasta, form.promoters))
    inputs = [Input(each.filename or "The file", each.file) for each in files]
    return await _submit(request, response, inputs, form, wait)


@router.get("/jobs/{id}")
async def status(request: Request, id: str, wait: Wait = 0) -> schema.Status:
    """A job's progress, and then its error or its first results."""
    return await _status(request, request.app.state.jobs.find(id), wait)


@router.delete("/jobs/{id}", status_code=204)
def stop(request: Request, id: str) -> None:
    """Stop a job that is running, or delete the results of one that has ended."""
    request.app.state.jobs.stop(id)


@router.get("/jobs/{id}/sequences")
def sequences(
    results: Opened,
    offset: Offset = 0,
    limit: Limit = 100,
    order: Order = "input",
) -> schema.Sequences:
    """A page of the sequences, each with its best window."""
    return results.sequences(offset, limit, order == "score")


@router.get("/jobs/{id}/sequences/{row}/windows")
def windows(
    results: Opened,
    sequence: Found,
    start: Start = 0,
    end: End = None,
    called: Annotated[bool, Query(description="Only the windows that are called.")] = False,
    offset: Offset = 0,
    limit: Limit = 100,
    order: Order = "input",
) -> schema.Windows:
    """A page of one sequence's windows."""
    span = results.within(sequence, start, end)
    return results.windows(sequence, span, called, order == "score", offset, limit)


@router.get("/jobs/{id}/sequences/{row}/track")
def track(
    results: Opened,
    sequence: Found,
    start: Start = 0,
    end: End = None,
    bins: Annotated[int, Query(ge=1, le=2000, description="The most bins to give.")] = 500,
) -> list[schema.Bin]:
    """One sequence's windows in bins, for drawing."""
    return list(results.track(sequence, results.within(sequence, start, end), bins))


@router.get("/jobs/{id}/download", response_class=StreamingResponse)
def download(
    request: Request,
    results: Opened,
    table: Literal["windows", "calls", "sequences"] = "windows",
) -> StreamingResponse:
    """CSV for a spreadsheet: every window, the called ones, or a line for each sequence."""
    if table == "sequences":
        batches = downloads.sequences(results, pairs=len(request.app.state.about.lengths) > 1)
    else:
        batches = downloads.windows(results, called=table == "calls")
    return StreamingResponse(
        downloads.as_csv(batches, has_classes=bool(results.classes)),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="epiframe-{table}.csv"'},
    )


async def _submit(
    request: Request, response: Response, inputs: list[Input], body: schema.Options, wait: float
) -> schema.Status:
    if len(inputs) != len(request.app.state.about.lengths):
        raise HTTPException(
            422,
            "This model scores pairs: give the enhancers as `fasta`, and `promoters` too."
            if len(inputs) == 1
            else "This model scores single sequences: leave out `promoters`.",
        )
    # The job is kept for long, and must not hold on to the text.
    options = schema.Options(**{name: getattr(body, name) for name in schema.Options.model_fields})
    job = await run_in_threadpool(request.app.state.jobs.start, inputs, options)
    found = await _status(request, job, wait)
    if found.error:
        raise HTTPException(413 if found.error == schema.TOO_LARGE else 422, found.error)
    response.status_code = 200 if found.state == "done" else 202
    return found


async def _status(request: Request, job: Job, wait: float) -> schema.Status:
    def first_page() -> schema.Sequences:
        with closing(request.app.state.jobs.results(job.id)) as results:
            return results.sequences(0, 100)

    if wait:
        await asyncio.wait([asyncio.wrap_future(job.ended)], timeout=wait)
    ended, error = job.ended.done(), job.error
    done = ended and not error
    return schema.Status(
        id=job.id,
        inputs=job.inputs,
        options=job.scoring.options,
        state="failed" if error else "done" if done else "running",
        progress=job.scoring.progress,
        error=error,
        summary=job.scoring.summary if done else None,
        sequences=await run_in_threadpool(first_page) if done else None,
    )
