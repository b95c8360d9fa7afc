"""A run's plan as the user sees it, before anything is downloaded or trained."""

from dataclasses import dataclass, field
from typing import Any

from lstmix.config.schema import Config
from lstmix.core.messages import counted, duration, printable
from lstmix.core.results import Result
from lstmix.corpus.building import task_of
from lstmix.corpus.corpus import Extent
from lstmix.data import check_dataset
from lstmix.planning.budget import too_short_warnings
from lstmix.planning.estimate import expected_extent, expected_seconds
from lstmix.planning.facts import Facts
from lstmix.planning.recipe import Recipe
from lstmix.planning.sizing import Plan, size_run
from lstmix.teachers import teachers_for
from lstmix.teachers.base import wants_soft_labels

_AIMS = {
    "ml": "fit the labels",
    "at": "resist the most harmful small changes to a text",
    "em": "be decided",
    "vat": "keep its answer under small changes",
}
_SOURCES = {
    "encoder": "from the encoder",
    "encoder+word2vec": "from the encoder and from your own text",
    "word2vec": "learned from your own text",
    "random": "random at first",
}


@dataclass(frozen=True)
class Preview(Result):
    """`n_steps`, `estimated_seconds` and the sizes in `settings` are estimates, from a count of words.

    `reasons` has each `reason` for a choice, beside the `settings` that it decided.
    """

    recipe: str
    encoder: str | None
    losses: list[str]
    refit: bool
    n_steps: int
    estimated_seconds: float
    reasons: list[dict[str, Any]]
    settings: dict[str, Any]
    lines: list[str] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {"recipe": self.recipe, "encoder": self.encoder} | super().to_dict()

    def __str__(self) -> str:
        return "\n".join(map(printable, self.lines))


def preview(facts: Facts, recipe: Recipe) -> Preview:
    """Also refuses the data that no run could learn from."""
    config = recipe.settings
    data = facts.inputs.data
    teachers = teachers_for(facts.inputs, config)
    if not any(teacher.n_added_rows() for teacher in teachers):
        task_of(data, config)
    extent = expected_extent(facts, config, teachers)
    plan = size_run(extent, recipe)
    roles = [role.sentence for teacher in teachers if (role := teacher.role(extent))]
    needed = sum(expected_seconds(plan, extent, teachers))
    seconds = min(needed, config.training.time_budget or needed)

    parts = {
        "Task": [f"{facts.task.name.capitalize()}, with {counted(facts.n_labels, 'label')}."],
        "Encoder": [config.teacher.encoder or "None."],
        "Words": [_words(config, facts)],
        "Teachers": [*_linear_role(config, extent), *roles] or ["None."],
        "Network": [_network(config)],
        "Model": [_model(config)],
        "Steps": _steps(plan, extent, facts, is_cut_short=seconds < needed),
        "Time": [f"About {duration(seconds)} on two CPU cores."],
        "Why": [decision.reason for decision in recipe.decisions] + _idle_settings(recipe, plan),
    }
    lines = [f"Plan: the {recipe.name} recipe."]
    for heading, sentences in parts.items():
        lines += [f"  {'' if place else heading:<9} {line}" for place, line in enumerate(sentences)]

    warnings = too_short_warnings(config, facts)
    if data.texts:
        warnings += check_dataset(data, is_balanced=bool(config.training.class_weight))
    return Preview(
        recipe=recipe.name,
        encoder=config.teacher.encoder,
        losses=list(config.objective.losses),
        refit=config.training.refit,
        n_steps=max(round(plan.steps.total * seconds / needed), 1),
        estimated_seconds=round(seconds, 1),
        reasons=[{"reason": each.reason, "settings": dict(each.settings)} for each in recipe.decisions],
        settings=plan.settings.to_json(),
        lines=lines,
        warnings=warnings,
    )


def _words(config: Config, facts: Facts) -> str:
    reading = "Unknown ones are read in pieces" if config.text.pieces else "They are read whole"
    source = _SOURCES.get(config.vectors.source, f"from {config.vectors.source}")
    if facts.inputs.earlier:
        source = "the earlier model's"
    return f"{reading}, up to {config.text.max_tokens:,} to a text. Their vectors are {source}."


def _linear_role(config: Config, extent: Extent) -> list[str]:
    jobs = []
    if wants_soft_labels(config, extent):
        jobs.append(
            "labels the unlabelled texts" if extent.n_unlabeled_tokens else "labels the made-up texts"
        )
    if config.teacher.blend:
        jobs.append("answers beside the network in the saved model")
    sentences = []
    if config.teacher.made_up_tokens:
        sentences.append(f"About {config.teacher.made_up_tokens:,} words of text are made up from yours.")
    if jobs:
        sentences.append(f"A linear model of words and word pairs {', and '.join(jobs)}.")
    return sentences


def _network(config: Config) -> str:
    *others, last = (_AIMS[name] for name in config.objective.losses)
    aims = f"{', '.join(others)} and {last}" if others else last
    return f"An LSTM of {config.network.hidden_width} units learns to {aims}."


def _model(config: Config) -> str:
    if config.wants_second_opinion:
        return "The encoder is saved too, for the texts that the rest is unsure of, if that gains anything."
    return "It needs no encoder to run."


def _steps(plan: Plan, extent: Extent, facts: Facts, *, is_cut_short: bool) -> list[str]:
    steps = plan.steps

    def many(n_steps: int) -> str:
        return "as many steps as there is time for" if is_cut_short else f"about {counted(n_steps, 'step')}"

    if facts.has_dev:
        scoring = "scored on the dev rows" if facts.inputs.dev else "scored on guessed labels"
    elif n_held_out := len(facts.inputs.data.texts) - len(extent.lengths):
        scoring = f"scored on about {counted(n_held_out, 'held-out row')}"
    else:
        scoring = "on every label"
    sentences = [f"Training takes {many(steps.main)}, {scoring}."]
    if plan.settings.training.patience:
        sentences.append("It stops sooner if that score stops rising.")
    if steps.n_folds:
        sentences.append(f"It is cross-validated in {counted(steps.n_folds, 'run')} of {many(steps.fold)}.")
    if steps.finish:
        sentences.append(f"The refit then takes {many(steps.finish)} on every label.")
    return sentences


def _idle_settings(recipe: Recipe, plan: Plan) -> list[str]:
    """Those that the user set, and that have nothing to act on."""
    said = recipe.request.overrides
    causes: dict[str, str] = {}
    if not plan.settings.vectors.has_word2vec:
        causes |= dict.fromkeys(("vectors.windows", "vectors.epochs"), "this run trains no word2vec")
    if "training.steps" in said:
        causes["training.epochs"] = "training.steps sets the length"
    if said.get("training.labeled_rate") != plan.settings.training.labeled_rate:
        causes["training.labeled_rate"] = "every step needs a labelled batch"
    return [f"{key} has no effect, as {cause}." for key, cause in causes.items() if said.get(key)]
