"""Counts what the server does, for Prometheus and for a log. Neither ever holds a request's text."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import IO, Any

from prometheus_client import CollectorRegistry, Counter, Histogram, Info, ProcessCollector
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lstmix.core.terminal import warn
from lstmix.data.predictions import Prediction

VERSION_HEADER = "X-Model-Version"
_SCORE_BUCKETS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)


class Metrics:
    def __init__(self, name: str, version: str) -> None:
        own = CollectorRegistry()
        self.registry = own
        ProcessCollector(registry=own)
        Info("lstmix_model", "The model served.", registry=own).info({"name": name, "version": version})
        self.requests = Counter("lstmix_requests", "Requests.", ["route", "status"], registry=own)
        self.seconds = Histogram("lstmix_request_seconds", "Time to answer.", ["route"], registry=own)
        self.labels = Counter("lstmix_predictions", "Labels given.", ["label"], registry=own)
        self.unanswered = Counter("lstmix_unanswered", "Texts that got no label.", registry=own)
        self.scores = Histogram(
            "lstmix_score", "Each text's top score.", buckets=_SCORE_BUCKETS, registry=own
        )

    def count(self, predictions: Sequence[Prediction]) -> None:
        for prediction in predictions:
            self.scores.observe(prediction.score)
            self.unanswered.inc(not prediction.labels)
            for label in prediction.labels:
                self.labels.labels(label).inc()


class Monitoring:
    """ASGI middleware. A route leaves what it predicted in its request's `state.predictions`."""

    def __init__(
        self, app: ASGIApp, routes: set[str], version: str, metrics: Metrics, log: IO[str] | None
    ) -> None:
        self.app = app
        self.routes = routes
        self.version = version
        self.metrics = metrics
        self.log = log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started = time.perf_counter()
        state = scope.setdefault("state", {})

        async def watched(message: Message) -> None:
            # Before the answer leaves, so that a client who has it also finds it counted.
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)[VERSION_HEADER] = self.version
                seconds = time.perf_counter() - started
                self._record(scope["path"], message["status"], seconds, state.get("predictions", []))
            await send(message)

        await self.app(scope, receive, watched)

    def _record(self, path: str, status: int, seconds: float, predictions: Sequence[Prediction]) -> None:
        # A path is the client's own text, and each new one would be a new time series.
        route = path if path in self.routes else "other"
        self.metrics.requests.labels(route, status).inc()
        self.metrics.seconds.labels(route).observe(seconds)
        self.metrics.count(predictions)
        if not self.log or route not in ("/predict", "/explain"):
            return
        line: dict[str, Any] = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "route": route,
            "status": status,
            "seconds": round(seconds, 4),
            "model_version": self.version,
            "predictions": [replace(prediction, top=[]).to_dict() for prediction in predictions],
        }
        try:
            self.log.write(json.dumps(line) + "\n")
            self.log.flush()
        except OSError as error:  # A full disk should not cost the client its answer.
            warn(f"Stopped logging: {error.strerror}.")
            self.log = None
