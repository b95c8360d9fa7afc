"""The routes."""

import gc
import socket
from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from typing import IO, Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.routing import Route

from lstmix.core.errors import LstmixError
from lstmix.core.messages import printable, setting
from lstmix.model.classifier import Classifier
from lstmix.model.folder import model_version
from lstmix.server import answers
from lstmix.server.admission import Admission
from lstmix.server.connections import http_server
from lstmix.server.hosts import KnownHosts
from lstmix.server.monitoring import Metrics, Monitoring
from lstmix.server.schemas import (
    LIMITS,
    Details,
    ExplainRequest,
    Explanation,
    Health,
    Limits,
    Predictions,
    PredictRequest,
    Problem,
)
from lstmix.server.workers import Workers

_MAX_PLACE_CHARACTERS = 60
_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "The body cannot be decoded.",
        408: "The body came too slowly.",
        413: "The body is too large.",
        422: "The body is not what this route takes.",
        429: "Too many requests are in progress.",
        503: "The server is stopping.",
    }.items()
}


def create_app(
    model: Classifier,
    name: str,
    limits: Limits = LIMITS,
    log: IO[str] | None = None,
    hosts: Sequence[str] | None = (),
) -> FastAPI:
    """`log` gets a line of JSON for each prediction or explanation.

    A request may call the server by an address, as localhost, or by one of `hosts`. `None` allows any name.
    """
    if any(each.record.tags and each.record.settings.text.tags == "given" for each in model.models):
        raise LstmixError(
            "This model needs the tags that its training file had, and a request holds only text. "
            f"Train it with {setting('text.tags', 'none')}, or with a spaCy pipeline as text.tags."
        )
    # FastAPI's documentation pages load their scripts from the network.
    app = FastAPI(title="lstmix", version=model.record.lstmix_version, docs_url=None, redoc_url=None)
    app.add_middleware(Admission, limits)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(LstmixError)(_refused)
    workers = Workers(model, limits.workers)
    version = model_version(model)
    details = _details(model, name, version, limits)
    metrics = Metrics(details.name, version)

    @app.post("/predict", response_model=Predictions, responses=_REFUSALS)
    async def predict(request: PredictRequest, http: Request) -> Response:
        """A prediction for each text, in order, as `lstmix predict` gives them."""
        job = partial(answers.predictions, version=version, request=request)
        is_brief = workers.is_brief(request.texts)
        body, http.state.predictions = await workers.answer(job, http, is_brief=is_brief)
        return Response(body, media_type="application/json")

    @app.post("/explain", response_model=Explanation, responses=_REFUSALS)
    async def explain(request: ExplainRequest, http: Request) -> Response:
        """Each word's weight for one label."""
        job = partial(answers.explanation, version=version, request=request)
        return Response(await workers.answer(job, http), media_type="application/json")

    @app.get("/metrics", response_class=PlainTextResponse)
    async def prometheus() -> Response:
        """Counts of requests, labels and scores, for Prometheus."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> Health:
        """Answers once the model is loaded, however busy it is."""
        return Health()

    @app.get("/model")
    async def model_details() -> Details:
        """The model's task, labels and training, and the server's limits."""
        return details

    for path, (file, media_type) in _PAGE.items():
        _add_file(app, path, file, media_type)
    routes = {route.path for route in app.routes if isinstance(route, Route)}
    app.add_middleware(Monitoring, routes, version, metrics, log)
    if hosts is not None:  # Outermost, so that a stranger does not learn even the model's version.
        app.add_middleware(KnownHosts, hosts)
    return app


def run(app: FastAPI, listener: socket.socket) -> None:
    """Until Ctrl-C or SIGTERM."""
    # A body of many small lists sets off the collector again and again, and each time it would walk through
    # all that the model and its libraries have loaded.
    gc.freeze()
    http_server(app, listener, LIMITS).run([listener])


def _add_file(app: FastAPI, path: str, file: str, media_type: str) -> None:
    content = (files("lstmix.server") / "page" / file).read_bytes()

    @app.api_route(path, methods=["GET", "HEAD"], include_in_schema=False)
    async def send() -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=media_type)


def _details(model: Classifier, name: str, version: str, limits: Limits) -> Details:
    record = model.record
    return Details(
        name=printable(name),
        version=version,
        rule=model.rule,
        task=record.task,
        labels=model.labels,
        thresholds=model.task.thresholds,
        max_tokens=model.max_tokens,
        export=record.export,
        members=len(record.members) or 1,
        lstmix_version=record.lstmix_version,
        training=record.summary,
        limits=limits,
    )


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the input, which may be huge, or hold what JSON cannot."""
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return _problem(f"The body is not JSON: {first['ctx']['error']} at character {first['loc'][-1]}.")
    if not (place := first["loc"][1:]):
        example = '{"text": "..."}' if request.url.path.endswith("explain") else '{"texts": ["..."]}'
        return _problem(f"The body must be a JSON object such as {example}.")
    indices = "".join(f"[{part}]" for part in place if isinstance(part, int))
    return _problem(f"{str(place[0])[:_MAX_PLACE_CHARACTERS]}{indices}: {first['msg']}.")


async def _refused(_: Request, error: LstmixError) -> Response:
    return _problem(str(error))


def _problem(detail: str) -> Response:
    return JSONResponse({"detail": printable(detail)}, 422)
