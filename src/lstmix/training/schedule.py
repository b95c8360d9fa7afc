"""What changes as a run goes on. `progress` runs from 0 to 1, by steps or by the clock."""

from dataclasses import dataclass

from lstmix.config.schema import Config


@dataclass(frozen=True)
class Schedule:
    """One step's values. `ramp` scales the losses that need no label."""

    learning_rate: float
    ramp: float
    teacher_weight: float


def schedule_at(config: Config, step: int, progress: float, n_plateaus: int = 0) -> Schedule:
    """The teacher's weight gives way as the losses that need no label ramp in."""
    optimizer = config.optimizer
    objective = config.objective
    teacher = config.teacher
    annealed = min((1 - progress) / optimizer.anneal, 1.0) if optimizer.anneal else 1.0
    since = progress - objective.warmup
    ramp = min(max(since / objective.ramp, 0.0), 1.0) if objective.ramp else float(since >= 0)
    teacher_weight = (1 - ramp) * teacher.weight + ramp * teacher.final_weight
    decayed = optimizer.decay**step * optimizer.plateau_decay**n_plateaus
    return Schedule(optimizer.learning_rate * decayed * annealed, ramp, teacher_weight)
