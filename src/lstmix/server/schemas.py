"""What the server takes and gives, and how much of it. These classes are also its OpenAPI description."""

from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from lstmix.data import Label
from lstmix.model.record import Rule, Summary


class Limits(BaseModel, frozen=True):
    """The first four are for one request. `requests` may be in progress at once, and `workers` at work."""

    body_bytes: int = 2_000_000
    body_seconds: float = 30
    texts: int = 1_000
    top_k: int = 100
    requests: int = 256
    workers: int = 4
    idle_seconds: float = 10
    # Short of the 10 s after which Docker kills a process, so that every client hears why it gets no answer.
    shutdown_seconds: int = 8


LIMITS = Limits()


class _Request(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _with_one_unknown_key_at_most(cls, body: Any) -> Any:
        """Only the first error is told, and making one for each key would hold up every other request."""
        if not isinstance(body, dict):
            return body
        known = [key for key in cls.model_fields if key in body]
        unknown = (key for key in body if key not in known)
        return {key: body[key] for key in [*known, *islice(unknown, 1)]}


class PredictRequest(_Request):
    texts: Annotated[list[str], Field(max_length=LIMITS.texts, examples=[["Worth every penny."]])]
    top_k: Annotated[
        int | None, Field(ge=1, le=LIMITS.top_k, description="Also give this many of the likeliest labels.")
    ] = None
    min_confidence: Annotated[
        float, Field(ge=0, le=1, description="Give no label whose score is below this.")
    ] = 0.0


class ExplainRequest(_Request):
    text: Annotated[str, Field(examples=["Worth every penny."])]
    label: Annotated[Label | None, Field(description="The label to explain; by default the likeliest.")] = (
        None
    )


_Unfamiliar = Annotated[
    bool, Field(description="There, and true, only for a text unlike nearly all that the model saw.")
]


class Score(BaseModel):
    label: Label
    score: float


class OneLabel(BaseModel):
    """`label` is null below `min_confidence`, or by a calibrated model's rule.

    Only then is there a `best_guess`. `top` is there only with `top_k`.
    """

    label: Label | None
    score: float
    best_guess: Label | None = None
    unfamiliar: _Unfamiliar = False
    top: list[Score] = []


class SeveralLabels(BaseModel):
    """From a multi-label model, best first. There is a `best_guess` if `min_confidence` dropped a label."""

    labels: list[Label]
    scores: list[float]
    best_guess: list[Label] = []
    unfamiliar: _Unfamiliar = False
    top: list[Score] = []


class Predictions(BaseModel):
    """`warnings` is there only if some texts were blank or cut."""

    predictions: list[OneLabel] | list[SeveralLabels]
    model_version: str
    warnings: list[str] = []


class Explanation(BaseModel):
    """`weights` are what each of `tokens` adds to the log-odds of `label`, whose probability is `score`.

    `warnings` is there only if the text was cut, or is unfamiliar.
    """

    label: Label
    score: float
    tokens: list[str]
    weights: list[float]
    unfamiliar: _Unfamiliar = False
    model_version: str
    warnings: list[str] = []


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Details(BaseModel):
    """`export` is null for a PyTorch model, and `members` is 1 unless it is an ensemble."""

    name: str
    version: str
    rule: Rule | None
    task: str
    labels: list[Label]
    thresholds: list[float] | None
    max_tokens: int
    export: str | None
    members: int
    lstmix_version: str
    training: Summary
    limits: Limits


class Problem(BaseModel):
    detail: str
