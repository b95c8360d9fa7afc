"""What no time budget can shorten, as measured on two cores: starting, and passes over the data."""

from lstmix.config.schema import Config
from lstmix.core.messages import duration
from lstmix.planning.facts import Facts
from lstmix.pretrained.defaults import ENGLISH, MULTILINGUAL

_START_SECONDS = 4
_ENCODER_SECONDS = {ENGLISH: 8, MULTILINGUAL: 20}
_CHARACTERS_PER_SECOND = 1_500_000
_TARGETS_PER_SECOND = 20_000_000


def too_short_warnings(config: Config, facts: Facts) -> list[str]:
    least = _START_SECONDS
    if encoder := config.teacher.encoder:
        least += _ENCODER_SECONDS.get(encoder, _ENCODER_SECONDS[ENGLISH])
    n_targets = len(facts.inputs.data.texts) * facts.n_labels
    least += round(facts.n_characters / _CHARACTERS_PER_SECOND + n_targets / _TARGETS_PER_SECOND)
    budget = config.training.time_budget
    if not budget or budget >= least:
        return []
    return [
        f"The time budget of {duration(budget)} is too short: even the least run on this data takes about "
        f"{duration(least)} on two cores. That is what will be done."
    ]
