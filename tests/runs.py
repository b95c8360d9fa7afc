"""A run's stages, for the tests that look inside one."""

import torch

from lstmix.config.dotted import flatten
from lstmix.config.request import build_request
from lstmix.corpus.inputs import TrainingData
from lstmix.planning.facts import Facts
from lstmix.planning.recipe import choose_recipe
from lstmix.training.pipeline import train
from lstmix.training.run import Run

CPU = torch.device("cpu")


def recipe_for(data, dev=None, **asked):
    """`asked` are `build_request`'s arguments."""
    return choose_recipe(Facts(TrainingData(data, dev), CPU), build_request(**asked))


def settings_of(recipe):
    return flatten(recipe.settings.to_dict()) | recipe.fixed_sizes


def trained(data, **asked):
    """A model whose network is still in PyTorch."""
    return train(TrainingData(data), recipe_for(data, **asked), Run(CPU))
