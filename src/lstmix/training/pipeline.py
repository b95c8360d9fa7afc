"""A whole run, as its stages."""

from lstmix.corpus.building import build_corpus
from lstmix.corpus.corpus import Corpus
from lstmix.corpus.inputs import TrainingData
from lstmix.model.classifier import Model
from lstmix.planning.recipe import Recipe
from lstmix.planning.sizing import size_run
from lstmix.teachers import teachers_for
from lstmix.teachers.base import Teacher, Tools
from lstmix.teachers.encoder import EncoderTeacher, Reading
from lstmix.training.assessment import assess
from lstmix.training.fitting import fit_network
from lstmix.training.packaging import Trained, model_of, record_of, summary_of
from lstmix.training.pairing import pair
from lstmix.training.profile import fit_novelty
from lstmix.training.refit import refit
from lstmix.training.run import Run
from lstmix.training.shortcut import add_shortcut
from lstmix.training.start import FreshStart
from lstmix.training.teaching import prepare_teaching
from lstmix.training.warm_start import WarmStart


def train(inputs: TrainingData, recipe: Recipe, run: Run) -> Model:
    teachers = teachers_for(inputs, recipe.settings)
    start, corpus = prepare(inputs, teachers, recipe, run)
    plan = size_run(corpus.extent, recipe)
    config = plan.settings

    table = start.word_vectors(corpus, config)
    teaching = prepare_teaching(teachers, corpus, table, config, run)
    fit = fit_network(start.network(corpus, table), teaching.lesson(corpus), plan, run)
    if config.training.refit:
        fit = refit(fit, teaching, lambda fold: start.untrained_network(fold, table), plan, run)
    linear = teaching.final_linear(fit.lesson)

    novelty = fit_novelty(fit, config)
    small = assess(fit, novelty.damping, config, run.monitor)
    paired = pair(fit, small, novelty.damping, Reading(teaching.prepared_by(EncoderTeacher)), config, run)
    if not paired:  # Beside an encoder's time, the network's is too little to be worth saving.
        small = add_shortcut(small, fit.held_out, novelty.damping)
    trained = Trained(fit, linear, table, novelty, small, paired)
    summary = summary_of(trained, inputs.data, start.rows.unmeasured, config, run)
    record = record_of(trained, summary, inputs.data, recipe.request, config)
    return start.finished(model_of(trained, record, inputs))


def prepare(
    inputs: TrainingData, teachers: list[Teacher], recipe: Recipe, run: Run
) -> tuple[FreshStart, Corpus]:
    """The stages before the run is sized: the teachers' own rows, the vocabulary, and the token ids."""
    config = recipe.settings
    tools = Tools(run.encodings(config), run.clock, run.monitor)
    rows = inputs.as_read(config.text)
    for teacher in teachers:
        rows = teacher.add_rows(rows, tools)
    start = FreshStart(rows, config, run)
    if inputs.earlier:
        start = WarmStart(rows, config, run, inputs.earlier)
    return start, build_corpus(rows.data, rows.dev, config, run.monitor, *start.vocabulary)
