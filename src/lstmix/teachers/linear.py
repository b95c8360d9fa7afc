"""The teacher that every run can have: a linear model of the labelled rows."""

from dataclasses import dataclass

import numpy as np

from lstmix.linear.model import LinearModel
from lstmix.teachers.base import SoftLabels
from lstmix.text.texts import Texts


@dataclass(frozen=True)
class LinearTeacher:
    model: LinearModel

    def label(self, texts: Texts) -> SoftLabels:
        return SoftLabels(np.arange(len(texts)), self.model.logits(texts.sequences))
