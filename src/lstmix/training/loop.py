"""The training loop: steps, evaluations, checkpoints, and the reasons to stop."""

import copy
import math
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor

from lstmix.core.arrays import Arrays
from lstmix.core.errors import LstmixError
from lstmix.core.progress import Monitor, Stage
from lstmix.nn.parallel import cores_for_workers
from lstmix.tasks.shares import drawn_by_weight
from lstmix.training.selection import Selection, has_collapsed
from lstmix.training.trainer import Trainer
from lstmix.training.workspace import Workspace

_CHECKPOINT_SECONDS = 60.0


class State(BaseModel):
    """What a checkpoint holds besides tensors."""

    step: int = 0
    seconds: float = 0.0
    allowed_seconds: float | None = None
    time_budget: float | None = None
    selection: Selection = Selection()
    n_plateaus: int = 0
    history: list[dict[str, Any]] = []
    # Since the last line of the history.
    losses: dict[str, list[float]] = {}
    n_tokens: int = 0
    step_seconds: float = 0.0

    @property
    def has_collapsed(self) -> bool:
        """At the last evaluation."""
        return bool(self.history[-1].get("collapsed"))


class Loop:
    """It may take `seconds`. After `run`, the trainer's network has the weights that were kept."""

    def __init__(
        self, trainer: Trainer, seconds: float, monitor: Monitor, workspace: Workspace | None
    ) -> None:
        self.trainer = trainer
        self.monitor = monitor
        self.workspace = workspace
        allowed = seconds if math.isfinite(seconds) else None
        self.state = State(allowed_seconds=allowed, time_budget=trainer.config.training.time_budget)
        self._kept: Mapping[str, Tensor] = {}
        features = trainer.network.extras.features  # Frozen and large, so the copy shares them.
        self._scored = copy.deepcopy(trainer.network, {id(features): features})
        if workspace and (saved := workspace.load("checkpoint")):
            self._restore(*saved)

    def run(self) -> str:
        """Returns what ended the run."""
        state = self.state
        eval_every = self.trainer.config.training.eval_every
        started = time.monotonic() - state.seconds
        saved_at = time.monotonic()
        with cores_for_workers(), _interrupts_deferred(bool(self.workspace)) as interrupted:
            while not (reason := self._reason_to_stop()):
                self._step()
                self.monitor.progress(Stage.TRAINING, self._progress)
                if state.step % eval_every == 0:
                    self._evaluate()
                state.seconds = time.monotonic() - started
                is_first_evaluation = state.step == eval_every
                if (
                    interrupted.is_set()
                    or is_first_evaluation
                    or time.monotonic() - saved_at > _CHECKPOINT_SECONDS
                ):
                    self._checkpoint()
                    saved_at = time.monotonic()
                if interrupted.is_set():
                    raise KeyboardInterrupt
            self._checkpoint()  # A run that is stopped in a later stage resumes from here.
            if state.step % eval_every:
                self._evaluate()
        if interrupted.is_set():
            raise KeyboardInterrupt
        self.trainer.network.load_state_dict(self._kept)
        return reason

    @property
    def _progress(self) -> float:
        state = self.state
        by_clock = state.seconds / state.allowed_seconds if state.allowed_seconds else 0.0
        return min(max(state.step / self.trainer.config.training.steps, by_clock), 1.0)

    def _reason_to_stop(self) -> str | None:
        patience = self.trainer.config.training.patience
        if self.state.step >= self.trainer.config.training.steps:
            return "steps"
        if self._progress >= 1:
            return "time budget"
        return "patience" if patience and self.state.selection.n_since_best >= patience else None

    def _step(self) -> None:
        state = self.state
        started = time.perf_counter()
        losses, n_tokens = self.trainer.step(self._progress, state.n_plateaus)
        state.step_seconds += time.perf_counter() - started
        state.step = state.step + 1
        state.n_tokens = state.n_tokens + n_tokens
        for name, loss in losses.items():
            state.losses.setdefault(name, []).append(loss)

    def _evaluate(self) -> None:
        state = self.state
        corpus = self.trainer.corpus
        config = self.trainer.config.training
        weights = self.trainer.optimizer.averaged()
        dev = corpus.dev
        line: dict[str, Any] = {"step": state.step}
        line |= {name: float(np.mean(values)) for name, values in state.losses.items()}
        if len(dev):
            self._scored.load_state_dict(weights)
            logits = self._scored.score(dev.sequences)
            task = corpus.task
            drawn = drawn_by_weight(dev.sample_weight)
            chosen = task.chosen(task.probabilities(logits[drawn]))
            line |= {f"dev_{name}": value for name, value in task.scores(chosen, dev.targets[drawn]).items()}
            line["dev_loss"] = task.log_loss(logits, dev.targets, dev.sample_weight / dev.sample_weight.sum())
            line["collapsed"] = has_collapsed(chosen, corpus.usual_targets)
            key = "dev_macro_f1" if config.class_weight else f"dev_{task.metric}"
            score = line[key]
            if state.selection.offer(state.step, 0.0 if line["collapsed"] else score, len(drawn), config):
                self._kept = weights
            state.n_plateaus += self._is_plateau(score, key)
        else:
            self._kept = weights
            state.selection.kept_step = state.step
        line["tokens_per_second"] = round(state.n_tokens / state.step_seconds)
        state.history.append(line)
        state.losses = {}
        state.n_tokens = 0
        state.step_seconds = 0.0
        self.monitor.evaluated(line, corpus.task.metric)

    def _is_plateau(self, score: float, key: str) -> bool:
        optimizer = self.trainer.config.optimizer
        history = self.state.history
        if not history or self._progress <= optimizer.plateau_after:
            return False
        if not optimizer.plateau_patience:
            return bool(score <= history[-1][key])
        n_waited = self.state.selection.n_since_best
        return n_waited > 0 and n_waited % optimizer.plateau_patience == 0

    def _checkpoint(self) -> None:
        if self.workspace:
            groups = {
                "network": self.trainer.network.state_dict(),
                "optimizer": self.trainer.optimizer.state,
                "kept": self._kept,
            }
            arrays = {
                f"{group}/{name}": tensor.cpu().numpy()
                for group, tensors in groups.items()
                for name, tensor in tensors.items()
            }
            self.workspace.save("checkpoint", arrays, self.state.model_dump_json())

    def _restore(self, arrays: Arrays, state: str) -> None:
        groups: defaultdict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, array in arrays.items():
            group, name = key.split("/", 1)
            groups[group][name] = torch.from_numpy(array)
        fresh = self.state
        self.state = State.model_validate_json(state)
        if self.state.time_budget != fresh.time_budget:
            self.state.time_budget = fresh.time_budget
            self.state.allowed_seconds = fresh.allowed_seconds
        self._kept = groups["kept"]
        if groups["network"]["table"].shape != self.trainer.network.table.shape:
            raise LstmixError(
                "The checkpoint is for another vocabulary. Has a file of vectors, the encoder or the earlier "
                "model changed? Undo that, or delete the run's .partial folder to start again."
            )
        self.trainer.network.load_state_dict(groups["network"])
        for name, value in self.trainer.optimizer.state.items():
            value.copy_(groups["optimizer"][name])
        self.trainer.seek(self.state.step)
        self.monitor.note(f"Resuming from step {self.state.step:,}.")


@contextmanager
def _interrupts_deferred(enabled: bool) -> Iterator[threading.Event]:
    """Ctrl-C sets the event, so that the step can finish and be saved. A second Ctrl-C acts at once."""
    interrupted = threading.Event()
    if not enabled or threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
