"""Every case in which one setting changes another, or the data overrules one. The plan tells of each."""

from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option, setting
from lstmix.planning.decision import Decision
from lstmix.planning.facts import Facts
from lstmix.pretrained.vector_files import vector_width
from lstmix.text import tokenizer_type


def _width_of_file(config: Config, facts: Facts) -> Decision | None:
    if not config.vectors.file or facts.inputs.earlier:
        return None
    width = {"vectors.width": vector_width(config.vectors.file)}
    return Decision("A file of word vectors brings its own width.", width, is_forced=True)


def _scale_of_vectors(config: Config, facts: Facts) -> Decision | None:
    vectors = config.vectors
    if vectors.has_word2vec and vectors.standardize and not vectors.frozen:
        return None
    reason = (
        "The word vectors keep their size, as only standardised word2vec that goes on learning gains by less."
    )
    return Decision(reason, {"vectors.scale": 1.0})


def _final_weight(config: Config, facts: Facts) -> Decision | None:
    if not config.teacher.final_weight:
        return None
    reason = "The teachers' final weight follows their first."
    return Decision(reason, {"teacher.final_weight": config.teacher.weight})


def _augmentation(config: Config, facts: Facts) -> Decision | None:
    if facts.task.has_entities:
        cause = "it would part the two entities"
    elif not (config.teacher.encoder and config.vectors.has_encoder):
        cause = "that takes an encoder and its word vectors"
    elif not config.teacher.has_weight:
        cause = "no teacher would label it"
    else:
        return None
    return Decision(f"No text is made up, as {cause}.", {"teacher.made_up_tokens": 0}, is_forced=True)


def _second_opinion(config: Config, facts: Facts) -> Decision | None:
    if not (config.wants_second_opinion and facts.task.has_entities):
        return None
    reason = "There is no second opinion, as an encoder's head cannot tell which entities are meant."
    return Decision(reason, {"training.prefer": "speed"}, is_forced=True)


def _idle_encoder(config: Config, facts: Facts) -> Decision | None:
    labels_texts = facts.inputs.data.unlabeled and config.teacher.has_weight
    if (
        config.vectors.has_encoder
        or config.wants_second_opinion
        or labels_texts
        or facts.inputs.needs_guesses
    ):
        return None
    reason = "The encoder is not used: it would only label unlabelled text for the network, which takes none."
    return Decision(reason, {"teacher.encoder": None}, is_forced=True)


def _refit(config: Config, facts: Facts) -> Decision | None:
    if facts.inputs.earlier and not facts.has_dev:
        reason = (
            "The earlier model may have learned from any row, so short runs of new networks do the scoring."
        )
        return Decision(reason, {"training.dev_share": 0.0, "training.refit": True}, is_forced=True)
    if facts.has_dev or not config.training.dev_share:
        cause = "the network learns from every label from the start"
    elif config.training.max_steps == 1:
        cause = "one step cannot be shared with it"
    else:
        return None
    return Decision(f"There is no refit, as {cause}.", {"training.refit": False}, is_forced=True)


def _dev_share(config: Config, facts: Facts) -> Decision | None:
    if not (config.training.refit and config.training.dev_share):
        return None
    return Decision(
        "The refit gives the held-out rows back, so more are held out.", {"training.dev_share": 0.2}
    )


def _guessed_dev_rows(config: Config, facts: Facts) -> Decision | None:
    if facts.inputs.dev or not facts.inputs.needs_guesses:
        return None
    reason = "A network that outgrows the guesses agrees less with them, so later weights are preferred."
    return Decision(reason, {"training.tolerance": 5.0})


def _probe_in_bf16(config: Config, facts: Facts) -> Decision | None:
    """Without a shared mask, dropout moves the probe much further than rounding does."""
    objective = config.objective
    if not (config.training.precision == "bf16" and objective.vat.weight and objective.shared_mask):
        return None
    reason = "Training is in 16 bits, which would round a small probe away, so the probe is larger."
    return Decision(reason, {"objective.xi": max(objective.xi, objective.epsilon)}, is_forced=True)


def _batches_of_losses(config: Config, facts: Facts) -> Decision | None:
    """As in the first rows of Sachan et al.'s Table 6."""
    if facts.inputs.data.unlabeled:
        return None
    placed = {f"objective.{name}.on": "labeled" for name in config.objective.losses}
    return Decision("There is no unlabelled text, so every loss is taken on labelled rows.", placed, True)


def _cleaning(config: Config, facts: Facts) -> Decision | None:
    if not facts.task.has_entities:
        return None
    reason = "Texts are not cleaned, as that could take an entity out."
    return Decision(reason, {"text.clean": False}, is_forced=True)


def _entity_markers(config: Config, facts: Facts) -> Decision | None:
    if not config.vectors.contextual:
        return None
    reason = "Entities are marked, as that is how contextual features see them."
    return Decision(reason, {"text.entity_markers": True}, is_forced=True)


# Each sees the settings as those before it left them.
CONSEQUENCES = (
    _width_of_file,
    _scale_of_vectors,
    _final_weight,
    _augmentation,
    _second_opinion,
    _idle_encoder,
    _refit,
    _dev_share,
    _guessed_dev_rows,
    _probe_in_bf16,
    _batches_of_losses,
    _cleaning,
    _entity_markers,
)


def check_trainable(config: Config, facts: Facts) -> None:
    """Refuses the settings that no consequence can reconcile."""
    tokenizer_type(config.text, has_entities=facts.task.has_entities)
    if not config.objective.losses:
        raise LstmixError("Every loss has a weight of 0. Give objective.ml.weight a value above 0.")
    if config.network.pooling == "attention" and not facts.task.has_entities:
        raise LstmixError(
            "Position-aware attention needs texts that mark two entities with <e1> and <e2>. "
            f"Choose another preset, or pass {setting('network.pooling', 'max')}."
        )
    if config.vectors.has_encoder and not (config.teacher.encoder or facts.inputs.earlier):
        raise LstmixError(
            f"The word vectors are to come from an encoder, and there is none. Name one with "
            f"{option('encoder')}, or pass {option('vectors', 'word2vec')}."
        )
