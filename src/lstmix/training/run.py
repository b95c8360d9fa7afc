"""What stands around the stages of a run: its device, its clock, its progress and its caches."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch

from lstmix.config.schema import Config
from lstmix.core.arrays import Arrays
from lstmix.core.clock import Clock
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option
from lstmix.core.progress import Monitor
from lstmix.pretrained.encoder import Encoder
from lstmix.pretrained.encodings import Encodings
from lstmix.pretrained.hub import local_copy
from lstmix.training.trainer import Trainer
from lstmix.training.workspace import Workspace


@dataclass(frozen=True)
class Run:
    """`workspace` keeps what a resumed run needs. `trainer` may be one that leads other processes.

    Runs on the same text can share their word vectors, in `shared_vectors`, and what their `encoders` read.
    """

    device: torch.device
    monitor: Monitor = field(default_factory=Monitor)
    clock: Clock = field(default_factory=lambda: Clock(None))
    workspace: Workspace | None = None
    trainer: type[Trainer] = Trainer
    shared_vectors: Workspace | None = None
    encoders: dict[str, Encodings] = field(default_factory=dict)
    # What the user was told that the run would take, if anything.
    estimated_seconds: float | None = None

    def encodings(self, config: Config) -> Encodings | None:
        """Of the run's encoder, which is downloaded and opened when it is first asked for."""
        if not (name := config.teacher.encoder):
            return None
        if name not in self.encoders:
            self._download(name)
            bf16 = config.training.precision == "bf16"
            encoder = Encoder(name, self.device, self.monitor, bf16=bf16, keeps_end=config.text.clean)
            self.encoders[name] = Encodings(encoder)
        return self.encoders[name]

    def cached(self, name: str, stage: Callable[[], Arrays]) -> Arrays:
        return self.workspace.cached(name, stage) if self.workspace else stage()

    def cached_vectors(self, identity: str, stage: Callable[[], Arrays]) -> Arrays:
        """The first run to need shared vectors makes them off its clock, so that all have the same time."""
        if not self.shared_vectors:
            return self.cached("vectors", stage)
        with self.clock.paused():
            return self.shared_vectors.cached(identity, stage)

    def _download(self, name: str) -> None:
        try:
            with self.clock.paused():  # A download may take any time.
                local_copy(name, self.monitor)
        except LstmixError as error:
            raise LstmixError(
                f"{error} For a less accurate model with no encoder, pass {option('encoder', 'none')}."
            ) from error
