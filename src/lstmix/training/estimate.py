"""How long a run will take. The rates were measured on two cores. They inform, and never size a run."""

from lstmix.config.schema import Config
from lstmix.linear.fitting import MAX_SEARCH_WORK
from lstmix.linear.svm import n_folds
from lstmix.training.corpus import Corpus

# An encoder is slow, so it reads samples of these sizes.
MAX_READ_LABELED_TOKENS = 350_000
MAX_READ_UNLABELED_TOKENS = 600_000

_WORK_PER_SECOND = 130_000
_REFIT_STRETCH = 1.5
_WORD2VEC_TOKENS_PER_SECOND = 500_000
_ENCODER_TOKENS_PER_SECOND = 4_000
# Non-zero features, each counted once for every label.
_SVM_WORK_PER_SECOND = 5e7
_NGRAMS_PER_TOKEN = 2
_N_TRIALS = 7
_LEAST_SECONDS = 2


def expected_seconds(config: Config, corpus: Corpus, network_work: float) -> float:
    """Of all that follows the vocabulary. `config` has no sizes left open."""
    seconds = _LEAST_SECONDS + network_work / _WORK_PER_SECOND * (
        _REFIT_STRETCH if config.training.refit else 1
    )
    if config.vectors.has_word2vec:
        seconds += (config.vectors.epochs or 0) * len(corpus.all_sequences.ids) / _WORD2VEC_TOKENS_PER_SECOND
    if config.teacher.blend or is_teacher_wanted(config, corpus):
        seconds += _svm_work(config, corpus) / _SVM_WORK_PER_SECOND
    if encoder_may_teach(config, corpus):
        n_read = min(len(corpus.all_labeled.sequences.ids), MAX_READ_LABELED_TOKENS)
        n_read += min(len(corpus.unlabeled.sequences.ids), MAX_READ_UNLABELED_TOKENS)
        n_read += len(corpus.made_up.texts.sequences.ids) if corpus.made_up else 0
        seconds += n_read / _ENCODER_TOKENS_PER_SECOND
    return seconds


def encoder_may_teach(config: Config, corpus: Corpus) -> bool:
    """More labels than it could add leave an encoder only the word vectors to give."""
    has_plenty = config.vectors.has_encoder and len(corpus.train.sequences.ids) > MAX_READ_UNLABELED_TOKENS
    return bool(config.teacher.encoder) and is_teacher_wanted(config, corpus) and not has_plenty


def is_teacher_wanted(config: Config, corpus: Corpus) -> bool:
    return bool(len(corpus.practice) and (config.teacher.weight or config.teacher.final_weight))


def _svm_work(config: Config, corpus: Corpus) -> float:
    rows = corpus.train
    n_values = _NGRAMS_PER_TOKEN * len(rows.sequences.ids) + len(rows) * config.vectors.n_columns
    one_fit: int = n_values * rows.targets.shape[1]
    one_trial = one_fit * n_folds(len(rows))
    n_trials = min(_N_TRIALS, MAX_SEARCH_WORK // one_trial + 1)
    return (1 + n_trials) * one_trial + 2 * one_fit
