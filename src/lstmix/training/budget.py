"""Says so where a time budget cannot be kept, or leaves the network no time to learn."""

from lstmix.config.schema import Config
from lstmix.core.messages import counted, duration, option
from lstmix.data import Dataset
from lstmix.pretrained.defaults import ENGLISH, MULTILINGUAL

# What no budget shortens, as measured on two cores: starting, opening an encoder, and passes over the data.
_START_SECONDS = 4
_ENCODER_SECONDS = {ENGLISH: 12, MULTILINGUAL: 45}
_CHARACTERS_PER_SECOND = 1_500_000
_TARGETS_PER_SECOND = 20_000_000
_LEAST_STEPS = 50
# With less time than this, a default encoder costs more than it gives.
LEAST_BUDGETS = {name: 4 * seconds for name, seconds in _ENCODER_SECONDS.items()}


def too_short_warnings(config: Config, data: Dataset, n_labels: int) -> list[str]:
    if not (budget := config.training.time_budget):
        return []
    least = _START_SECONDS
    if encoder := config.teacher.encoder:
        least += _ENCODER_SECONDS.get(encoder, _ENCODER_SECONDS[ENGLISH])
    reading = data.n_characters / _CHARACTERS_PER_SECOND
    least += round(reading + len(data.texts) * n_labels / _TARGETS_PER_SECOND)
    if budget >= least:
        return []
    return [
        f"The time budget of {duration(budget)} is too short: even the least run on this data takes about "
        f"{duration(least)} on two cores. That is what will be done."
    ]


def few_steps_warnings(n_steps: int, ended_by: str) -> list[str]:
    if ended_by != "time budget" or n_steps >= _LEAST_STEPS:
        return []
    return [
        f"The network had time for only {counted(n_steps, 'step')}, and has learned little. "
        f"Raise {option('time_budget')}, or leave it out."
    ]
