"""What the user asked of a run, checked, and nothing more. `planning/` decides the rest."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, get_args

from lstmix.config.dotted import Settings, flatten, nested
from lstmix.config.files import DEFAULT_PRESET, preset_names, read_preset, read_toml
from lstmix.config.schema import Config, Objective, SizedConfig
from lstmix.config.section import InvalidFieldError
from lstmix.core.errors import LstmixError

DEFAULTS = flatten(Config().to_dict())
# The settings in which the recipes differ.
CHOICES = (
    *("text.clean", "text.pieces"),
    *("vectors.source", "vectors.width", "vectors.scale", "network.hidden_width"),
    *("teacher.encoder", "teacher.final_weight", "teacher.made_up_tokens"),
    *("objective.at.weight", "objective.em.weight", "objective.vat.weight"),
    *("training.dev_share", "training.refit"),
)
# The settings that follow from the lengths of the texts.
SIZES = (
    *("vectors.epochs", "training.batch_tokens", "training.labeled_rate", "training.unlabeled_rate"),
    *("training.steps", "training.eval_every"),
)
# Every setting that a run decides if the user does not, with the value by which a user says "you decide".
_UNDECIDED: dict[str, str | None] = {
    **dict.fromkeys((*CHOICES, *SIZES, "labels.at_least_one")),
    **dict.fromkeys(("vectors.source", "teacher.encoder", "training.precision"), "auto"),
}
# The settings that have a flag, or a parameter, of their own.
_SHORTCUTS = {
    "vectors": "vectors.source",
    "encoder": "teacher.encoder",
    "time_budget": "training.time_budget",
    "max_steps": "training.max_steps",
    "class_weight": "training.class_weight",
    "prefer": "training.prefer",
    "seed": "training.seed",
}


@dataclass(frozen=True)
class Request:
    """`said` has the user's settings by dotted key, laid over those of the `preset` if there is one."""

    said: Settings = field(default_factory=dict)
    preset: str | None = None

    @property
    def overrides(self) -> dict[str, Any]:
        """What was said, but for "you decide"."""
        return {key: value for key, value in self.said.items() if (key, value) not in _UNDECIDED.items()}

    @property
    def spelled_out(self) -> dict[str, Any]:
        """The same request with every setting named, as a user would write it."""
        return DEFAULTS | _UNDECIDED | dict(self.said)

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """`settings`, dotted or nested, are checked and laid over what was said."""
        said = dict(self.said)
        for key, value in flatten(settings).items():
            if key not in DEFAULTS and key not in SIZES:
                raise _unknown_setting(key)
            # Neither TOML nor a command line has a null of its own.
            said[key] = None if isinstance(value, str) and value.lower() == "none" else value
        return replace(self, said=said | _checked(Request(said).overrides))

    def with_plain_choices(self) -> Self:
        """As in the papers, unless the user said otherwise: whole words, and no encoder or refit."""
        plain = {key: DEFAULTS[key] for key in CHOICES} | {"training.prefer": "speed"}
        return replace(self, said=plain | self.overrides)


def build_request(
    preset: str | None = None,
    file: Path | None = None,
    settings: Mapping[str, Any] | None = None,
    objective: str | None = None,
    **shortcuts: Any,
) -> Request:
    """Later arguments override earlier ones. `shortcuts` are named in `_SHORTCUTS`, and `None` says nothing.

    `objective` keeps cross-entropy and the loss that it names, or all four if it is "mixed".
    """
    if preset not in (None, *preset_names()):
        raise LstmixError(f"There is no preset {preset!r}. Choose one of: {', '.join(preset_names())}.")
    if objective not in (None, *get_args(Objective)):
        raise LstmixError(f"There is no objective {objective!r}. Choose one of: ml, at, em, vat, mixed.")
    request = Request()
    if preset and preset != DEFAULT_PRESET:
        request = Request(preset=preset).with_plain_choices().with_settings(read_preset(preset))
    if file:
        request = request.with_settings(read_toml(file))
    weights = loss_weights(request, objective, DEFAULTS) if objective else {}
    flags = {_SHORTCUTS[name]: value for name, value in shortcuts.items() if value is not None}
    # A setting may change the weight of a loss that was chosen, but cannot bring back one that was not.
    switched_off = {key: weight for key, weight in weights.items() if not weight}
    return request.with_settings(weights | flatten(settings or {}) | flags | switched_off)


def loss_weights(request: Request, objective: str, fallback: Settings | None = None) -> dict[str, float]:
    """Settings that leave on, beside cross-entropy, just the losses in `objective`, such as "em+vat".

    One that `request` has switched off gets its weight in `fallback`, or else 1.
    """
    weights = {}
    for loss in ("at", "em", "vat"):
        key = f"objective.{loss}.weight"
        is_wanted = objective == "mixed" or loss in objective.split("+")
        usual = fallback[key] if fallback else 1.0
        weights[key] = ((DEFAULTS | request.overrides)[key] or usual) if is_wanted else 0.0
    return weights


def _checked(overrides: Settings) -> dict[str, Any]:
    """In their own types: a time budget of "10m" becomes 600.0."""
    any_sizes = dict.fromkeys(SIZES, 1)
    try:
        whole = flatten(SizedConfig.checked(nested(DEFAULTS | any_sizes | dict(overrides))).to_dict())
    except InvalidFieldError as error:
        rule = error.rule.removeprefix("Value error, ")
        if isinstance(error.value, dict):
            raise LstmixError(f"In {error.key}, {rule}.") from None
        raise LstmixError(f"{error.key} cannot be {error.value!r}: {rule[0].lower()}{rule[1:]}.") from None
    return {key: whole[key] for key in overrides}


def _unknown_setting(key: str) -> LstmixError:
    known = [*DEFAULTS, *SIZES]
    near = [name for name in known if key in name] or difflib.get_close_matches(key, known)
    if near:
        return LstmixError(f"There is no setting {key!r}. Did you mean {' or '.join(near[:4])}?")
    return LstmixError(f"There is no setting {key!r}. The settings are: {', '.join(known)}.")
