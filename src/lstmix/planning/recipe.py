"""Chooses a run's recipe, and lays the user's settings over it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from lstmix.config.dotted import Settings, changes, flatten, nested
from lstmix.config.files import read_recipe
from lstmix.config.request import CHOICES, DEFAULTS, SIZES, Request
from lstmix.config.schema import ENCODER_SOURCES, Config
from lstmix.planning.consequences import CONSEQUENCES, check_trainable
from lstmix.planning.decision import Decision
from lstmix.planning.facts import Facts

_CHARACTERS_PER_TOKEN = 5
# A network that is trained already needs this share of a new one's work.
_WARM_WORK_SHARE = 0.25


@dataclass(frozen=True)
class Sizing:
    """A recipe's [sizing] table: the limits within which `size_run` works. It says what work is.

    Real and augmented text should come to `augmented_tokens`, but a real text has only `max_variations`.
    """

    max_work: float
    unlabeled_epochs: float
    min_batch_tokens: int
    min_refit_steps: int
    augmented_tokens: int
    max_variations: int


@dataclass(frozen=True)
class Recipe:
    """All of a run's `settings` but its sizes. `fixed_sizes` are those that the user gave, by dotted key.

    `decisions` tell why the settings are what they are, where the user did not say.
    """

    name: str
    settings: Config
    sizing: Sizing
    fixed_sizes: Settings
    decisions: list[Decision]
    request: Request

    @property
    def choices(self) -> dict[str, Any]:
        """The settings in which recipes differ."""
        settings = flatten(self.settings.to_dict())
        return {key: settings[key] for key in CHOICES}


def choose_recipe(facts: Facts, request: Request, kept: Sequence[Decision] = ()) -> Recipe:
    """Later layers override earlier ones: defaults, the recipe's file, `kept`, the user, the consequences.

    `kept` are choices that were made already, as by a run that is being resumed.
    """
    asked = {key: value for decision in kept for key, value in decision.settings.items()} | request.overrides
    if asked.get("text.clean", True):
        facts = facts.cleaned
    encoder = _choose_encoder(facts, asked)
    name, why = _choose_name(facts, asked, has_encoder=bool(encoder))
    tables = read_recipe(name)
    cases = [
        Decision(case.pop("because"), flatten(case))
        for fact, case in tables.pop("when").items()
        if getattr(facts, fact)
    ]
    if asked.keys() & {"training.steps", "training.epochs"}:
        cases.append(
            Decision("You gave the run's length, so it does not stop early.", {"training.patience": None})
        )

    draft = _Draft(DEFAULTS | flatten(tables) | _from_facts(facts), asked, [])
    for decision in (
        Decision("The encoder suits the texts' language.", {"teacher.encoder": encoder}),
        *cases,
    ):
        draft = draft.with_decision(decision)
    sizing = _sizing(draft.settings, facts)
    draft = draft.with_settings({"teacher.made_up_tokens": _n_augmented_tokens(sizing, facts)} | asked)
    for consequence in CONSEQUENCES:
        if outcome := consequence(draft.config, facts):
            draft = draft.with_decision(outcome)
    check_trainable(draft.config, facts)

    if request.preset:
        name, why = (
            request.preset,
            "A preset has its paper's own settings, with no encoder unless you name one.",
        )
    decisions = [Decision(why, {}), *kept, *draft.decisions]
    fixed_sizes = {key: asked[key] for key in SIZES if key in asked}
    return Recipe(name, draft.config, sizing, fixed_sizes, decisions, request)


@dataclass(frozen=True)
class _Draft:
    """The `settings` so far, and the `decisions` that changed them. `asked` yields only to what is forced."""

    settings: dict[str, Any]
    asked: Settings
    decisions: list[Decision]

    @property
    def config(self) -> Config:
        return Config.checked(nested({key: self.settings[key] for key in DEFAULTS}))

    def with_settings(self, settings: Settings) -> Self:
        return replace(self, settings={**self.settings, **settings})

    def with_decision(self, decision: Decision) -> Self:
        new = changes(self.settings, decision.settings)
        new = {key: value for key, value in new.items() if decision.is_forced or key not in self.asked}
        # The user is told of settings, and a recipe's [sizing] is none.
        told = {key: value for key, value in new.items() if key in DEFAULTS}
        # An earlier decision that is now wholly overruled would only mislead.
        decisions = [each for each in self.decisions if not each.settings.keys() <= told.keys()]
        if told:
            decisions.append(decision._replace(settings=told))
        return replace(self, settings=self.settings | new, decisions=decisions)


def _choose_encoder(facts: Facts, asked: Settings) -> str | None:
    if "teacher.encoder" in asked:
        named: str | None = asked["teacher.encoder"]
        return named
    return None if _own_vectors(asked) else facts.suitable_encoder


def _choose_name(facts: Facts, asked: Settings, *, has_encoder: bool) -> tuple[str, str]:
    """The recipe's name, and a sentence that says why."""
    own_vectors = _own_vectors(asked)
    if asked.get("vectors.source") in ENCODER_SOURCES or (has_encoder and not own_vectors):
        if facts.is_large:
            return (
                "encoder-large",
                "The corpus is large, so the network has enough text to outgrow its teachers.",
            )
        if asked.get("training.prefer") == "speed" or facts.task.has_entities:
            return (
                "encoder-small-speed",
                "The corpus is small and the network must answer alone, so it is taught at length.",
            )
        return "encoder-small", "The corpus is small, so the network leans on its teachers."

    cause = "There is no encoder"
    if has_encoder:
        cause = f"The word vectors are {own_vectors}, and not the encoder's"
    elif own_vectors and "teacher.encoder" not in asked:
        cause = f"The word vectors are {own_vectors}, so there is no encoder unless you name one"
    if asked.get("text.pieces", not own_vectors and not facts.has_text_for_whole_words):
        return "pieces", f"{cause}. Unknown words are spelled in pieces of known ones."
    return "whole-words", f"{cause}. Words are read whole."


def _own_vectors(asked: Settings) -> str | None:
    """What the user wants in place of an encoder's word vectors, if anything."""
    source = asked.get("vectors.source")
    if source in ENCODER_SOURCES:
        return None
    if asked.get("vectors.contextual"):
        return "joined by contextual features"
    return source and f"from {source}"


def _from_facts(facts: Facts) -> dict[str, Any]:
    return {
        "text.clean": not facts.task.has_entities,
        "training.precision": facts.precision,
        "labels.at_least_one": facts.labels_every_row,
    }


def _sizing(settings: Settings, facts: Facts) -> Sizing:
    sizing = Sizing(**nested(settings)["sizing"])
    return replace(sizing, max_work=_WARM_WORK_SHARE * sizing.max_work) if facts.inputs.earlier else sizing


def _n_augmented_tokens(sizing: Sizing, facts: Facts) -> int:
    """Augmented texts fill in for the real ones that a small corpus lacks."""
    n_real = facts.n_characters // _CHARACTERS_PER_TOKEN
    return min(max(sizing.augmented_tokens - n_real, 0), sizing.max_variations * n_real)
