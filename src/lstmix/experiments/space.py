"""The settings that `tune` searches: a range around each of the recipe's own values."""

from collections.abc import Mapping
from typing import Any

from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from lstmix.config.dotted import flatten
from lstmix.config.schema import MAX_WIDTH, SizedConfig


def search_space(recipe: SizedConfig, has_unlabeled: bool, fixed: set[str]) -> dict[str, BaseDistribution]:
    """What the recipe has switched off stays off, dropouts aside."""
    now = flatten(recipe.to_dict())
    objective = recipe.objective

    def around(key: str, factor: float) -> dict[str, BaseDistribution]:
        value = now[key]
        return {key: FloatDistribution(value / factor, value * factor, log=True)} if value else {}

    def up_to(key: str, most: float) -> dict[str, BaseDistribution]:
        return {key: FloatDistribution(0, max(most, now[key]))}

    def half_to_double(key: str, most: int) -> dict[str, BaseDistribution]:
        return {key: IntDistribution(max(now[key] // 2, 1), min(2 * now[key], most), log=True)}

    space = around("optimizer.learning_rate", 3) | half_to_double("network.hidden_width", MAX_WIDTH)
    space |= half_to_double("training.steps", recipe.training.max_steps or 2 * now["training.steps"])
    space |= up_to("network.input_dropout_prob", 0.6) | up_to("network.unknown_word_prob", 0.3)
    space |= around("objective.em.weight", 3) | around("objective.vat.weight", 3)
    if objective.at.weight or objective.vat.weight:
        space |= around("objective.epsilon", 3)
    if "training.epochs" in fixed:  # Steps would overrule it.
        del space["training.steps"]
    if has_unlabeled and recipe.teacher.weight:
        space |= up_to("teacher.final_weight", 1.0)
    return {key: distribution for key, distribution in space.items() if key not in fixed}


def own_values(recipe: SizedConfig, space: Mapping[str, BaseDistribution]) -> dict[str, Any]:
    return {key: value for key, value in flatten(recipe.to_dict()).items() if key in space}


def tidied(params: Mapping[str, Any], recipe: SizedConfig) -> dict[str, Any]:
    """Three digits are enough, and a width that is a multiple of 16 trains faster."""
    own = flatten(recipe.to_dict())
    result = dict(params)
    for key, value in params.items():
        if value != own[key] and isinstance(value, float):
            result[key] = float(f"{value:.3g}")
        elif value != own[key] and key == "network.hidden_width" and value >= 32:
            result[key] = 16 * round(value / 16)
    return result
