"""The application: the page, the API and its docs, for one model."""

import hashlib
import json
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader

from epiframe.model.model import Model
from epiframe.tables import as_json
from epiframe.web import api, schema, wording
from epiframe.web.example import make_example, try_out
from epiframe.web.guard import Guard
from epiframe.web.jobs import Jobs

_TEMPLATES = Environment(loader=PackageLoader("epiframe.web"), autoescape=True)
_STATIC = Path(__file__).with_name("static")


def create_app(model: Model, hosts: Iterable[str] = ()) -> FastAPI:
    """`hosts` are the names to answer under, besides localhost and numeric addresses."""
    if model.targets:
        return _side_by_side(model, [*hosts])
    try_out(model)
    # FastAPI's own docs pages load their scripts from another site.
    app = FastAPI(
        title="epiframe",
        version=version("epiframe"),
        docs_url=None,
        redoc_url=None,
        lifespan=_lifespan,
        exception_handlers={RequestValidationError: _explain},
    )
    app.state.about, app.state.example = _about(model), cache(partial(make_example, model))
    app.state.jobs = Jobs(model)
    app.state.all_jobs = [app.state.jobs]
    app.add_middleware(Guard, hosts=hosts)
    app.include_router(api.router)
    app.mount("/static", StaticFiles(directory=_STATIC))
    page = _TEMPLATES.get_template("index.html").render(
        about=app.state.about,
        metrics=app.state.about.metrics,
        lengths=model.trained_lengths(),
        assembly=model.provenance.assembly,
        terms=wording.METRICS,
        has_background=model.target.background is not None,
        needs_places=not model.reads_dna_alone,
        too_large=schema.TOO_LARGE,
    )

    @app.get("/", include_in_schema=False)
    async def index() -> HTMLResponse:
        return HTMLResponse(page)

    @app.get("/docs", include_in_schema=False)
    def docs(request: Request) -> HTMLResponse:
        template = _TEMPLATES.get_template("docs.html")
        url = request.url.replace(path=request.url.path.removesuffix("docs"), query="")
        return HTMLResponse(template.render(openapi=app.openapi(), url=url))

    return app


def _side_by_side(model: Model, hosts: list[str]) -> FastAPI:
    """Each target has its own page and API, under /targets/NAME/."""
    app = FastAPI(openapi_url=None, lifespan=_lifespan)
    app.add_middleware(Guard, hosts=hosts)  # so that their uploads share one limit
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.state.all_jobs, listed = [], dict[str, Model]()
    for name in model.targets:
        path = "targets/" + re.sub(r"[^A-Za-z0-9-]", "_", name)
        while path in listed:
            path += "_"
        listed[path] = model.only(name)
        app.mount(f"/{path}", own := create_app(listed[path], hosts))
        app.state.all_jobs += own.state.all_jobs
    page = _TEMPLATES.get_template("targets.html").render(listed=listed)
    app.add_route("/", lambda _: HTMLResponse(page))
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    close_jobs(app)


def close_jobs(app: FastAPI) -> None:
    for jobs in app.state.all_jobs:
        jobs.close()


def _about(model: Model) -> schema.About:
    metrics = as_json(model.metrics)
    return schema.About(
        classes=[] if wording.measurement(model) else list(model.classes),
        measurement=wording.measurement(model),
        lengths=model.lengths.tolist(),
        window=model.window,
        members=[[member.name for member in layer.members] for layer in model.predictor.layers],
        trained_on=model.provenance.name,
        species=model.provenance.species,
        description=model.provenance.description,
        meanings=wording.meanings(model),
        words=model.class_words,
        caveat=model.provenance.caveat,
        metrics=json.loads(metrics),
        fingerprint=hashlib.sha256(f"{model!r}{model.provenance}{metrics}".encode()).hexdigest(),
    )


async def _explain(request: Request, error: RequestValidationError) -> JSONResponse:
    """A sentence, like every other error. FastAPI's own answer would repeat the whole input."""
    first = error.errors()[0]
    name = next(part for part in reversed(first["loc"]) if isinstance(part, str))
    return JSONResponse({"detail": f"{name[:40]!a}: {first['msg']}. See /docs."}, 422)
