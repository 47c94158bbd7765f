"""Which trial leads, and how well a new one has to do to go on.

Optuna's pruners need the study at every checkpoint. These bars travel with the task instead, so
a worker needs no way back to the client.
"""

import statistics
from collections import defaultdict

from bakeoff.models.search.journal import Trial
from bakeoff.models.search.trial import merit

TRIALS_TO_JUDGE_BY = 4


def best_trial(metric: str, trials: list[Trial]) -> Trial | None:
    """The best that ran to its end; of equals, the earliest."""
    finished = [trial for trial in trials if trial.outcome.status == "finished"]
    return max(
        finished, key=lambda its: (merit(metric, its.outcome.score or 0), -its.number), default=None
    )


def bars(metric: str, trials: list[Trial]) -> dict[int, float]:
    """At each checkpoint the median so far, or less if the leader itself was a slow starter."""
    seen = defaultdict(list)
    for trial in trials:
        for step, value in trial.outcome.checkpoints:
            seen[step].append(merit(metric, value))
    leader = best_trial(metric, trials)
    return {
        step: min(statistics.median(seen[step]), merit(metric, value))
        for step, value in (leader.outcome.checkpoints if leader else [])
        if len(seen[step]) >= TRIALS_TO_JUDGE_BY
    }
