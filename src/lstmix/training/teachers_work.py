"""What the teachers' slow work came to, kept so that a resumed run need not do it again."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from lstmix.core.arrays import Floats
from lstmix.linear.fitting import Choice
from lstmix.linear.svm import Link
from lstmix.teachers.encoder import Trust
from lstmix.teachers.reader import Reader
from lstmix.text.texts import Texts
from lstmix.training.corpus import Corpus
from lstmix.training.workspace import Workspace

_NAME = "teachers"


@dataclass(frozen=True)
class TeachersWork:
    """`baseline` is the linear model's weights and bias. What `reader` has read is saved beside it."""

    choice: Choice
    trust: Trust | None
    baseline: tuple[Floats, Floats]

    def save(self, workspace: Workspace | None, corpus: Corpus, reader: Reader | None) -> None:
        if not workspace:
            return
        emphasis, link, is_quick = self.choice
        arrays: dict[str, np.ndarray] = {"offset": link.offset}
        arrays["weights"], arrays["bias"] = self.baseline
        if reader and self.trust:
            arrays["rows"], arrays["vectors"] = reader.known(_every_text(corpus))
        state = json.dumps([emphasis, link.loss, link.scale, is_quick, self.trust])
        workspace.save(_NAME, {name: torch.from_numpy(array) for name, array in arrays.items()}, state)

    @classmethod
    def load(cls, workspace: Workspace | None, corpus: Corpus, reader: Reader | None) -> Self | None:
        if not (workspace and (saved := workspace.load(_NAME))):
            return None
        arrays = {name: tensor.numpy() for name, tensor in saved.tensors.items()}
        emphasis, loss, scale, is_quick, trust = json.loads(saved.state)
        if reader and trust:
            reader.recall(_every_text(corpus).take(arrays["rows"]), arrays["vectors"])
        choice = Choice(emphasis, Link(loss, scale, arrays["offset"]), is_quick)
        return cls(choice, trust and Trust(*trust), (arrays["weights"], arrays["bias"]))


def _every_text(corpus: Corpus) -> Texts:
    texts = corpus.unlabeled.followed_by(corpus.all_labeled)
    return texts.followed_by(corpus.made_up.texts) if corpus.made_up else texts
