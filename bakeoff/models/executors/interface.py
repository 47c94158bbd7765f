"""The one interface for folds and trials: `executor.submit(task, *arguments)` gives a future."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from bakeoff.config.variants import Variant
from bakeoff.models.fitting import Trainer, Workload

# The address is no input of a stage, so it stays out of params.yaml and of DVC's commands.
SCHEDULER_VARIABLE = "BAKEOFF_SCHEDULER"


@dataclass
class Bench:
    """What a worker keeps between tasks. Every task gets it as its first argument."""

    workload: Workload
    progress: Callable[[float], None] = lambda share: None  # Tasks call it as they train.
    latest: Trainer | None = None

    def trainer(self, variant: Variant) -> Trainer:
        """The same trainer while the variant stays the same, so that folds share a traced graph."""
        if self.latest is None or self.latest.variant != variant:
            self.latest = Trainer(self.workload, variant)
        return self.latest


@dataclass(frozen=True)
class Executor:
    submit: Callable[..., Future[Any]]
    workers: Callable[[], int]  # How many tasks can run at once, which a cluster may change.


def in_this_process(bench: Bench) -> Executor:
    """Each task runs, or raises, as it is submitted."""

    def submit(task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(task(bench, *arguments))
        return future

    return Executor(submit, lambda: 1)
