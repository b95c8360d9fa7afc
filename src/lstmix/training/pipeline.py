"""A whole run, as its stages."""

from lstmix.corpus.building import build_corpus
from lstmix.corpus.corpus import Corpus
from lstmix.corpus.inputs import TrainingData
from lstmix.model.classifier import Model
from lstmix.planning.recipe import Recipe
from lstmix.planning.sizing import size_run
from lstmix.teachers import teachers_for
from lstmix.teachers.base import Teacher, Tools
from lstmix.training.assessment import assess
from lstmix.training.fitting import fit_network
from lstmix.training.packaging import model_of, record_of, summary_of
from lstmix.training.refit import refit
from lstmix.training.run import Run
from lstmix.training.start import FreshStart
from lstmix.training.teaching import prepare_teaching
from lstmix.training.warm_start import WarmStart


def train(inputs: TrainingData, recipe: Recipe, run: Run) -> Model:
    teachers = teachers_for(inputs, recipe.settings)
    start, corpus = prepare(inputs, teachers, recipe, run)
    plan = size_run(corpus.extent, recipe)

    table = start.word_vectors(corpus, plan.settings)
    teaching = prepare_teaching(teachers, corpus, table, plan.settings, run)
    fit = fit_network(start.network(corpus, table), teaching.lesson(corpus), plan, run)
    if plan.settings.training.refit:
        fit = refit(fit, teaching, lambda fold: start.network(fold, table), plan, run)
    linear = teaching.final_linear(fit.lesson)

    assessment = assess(fit, plan.settings, run.monitor)
    summary = summary_of(fit, assessment, inputs.data, start.rows.unmeasured, run)
    record = record_of(fit, assessment, summary, inputs.data, recipe, plan.settings)
    return start.finished(model_of(fit, linear, table, record, inputs.data))


def prepare(
    inputs: TrainingData, teachers: list[Teacher], recipe: Recipe, run: Run
) -> tuple[FreshStart, Corpus]:
    """The stages before the run is sized: the teachers' own rows, the vocabulary, and the token ids."""
    config = recipe.settings
    tools = Tools(run.encodings(config), run.clock, run.monitor)
    rows = inputs
    for teacher in teachers:
        rows = teacher.add_rows(rows, tools)
    start = FreshStart(rows, config, run)
    if inputs.earlier:
        start = WarmStart(rows, config, run, inputs.earlier, inputs.data)
    return start, build_corpus(rows.data, rows.dev, config, run.monitor, *start.vocabulary)
