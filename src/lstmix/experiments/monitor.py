"""The monitor for one run among many."""

from lstmix.core.progress import Monitor, Stage


class QuietMonitor(Monitor):
    """Passes on progress, and each warning once. Plans and learning curves would bury the results."""

    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self._monitor = monitor

    def warn(self, message: str) -> None:
        if message not in self._monitor.warnings:
            self._monitor.warn(message)

    def progress(self, stage: Stage, share: float | None) -> None:
        self._monitor.progress(stage, share)
