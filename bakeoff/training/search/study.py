"""The search itself: Optuna proposes settings, and every worker is kept busy with a trial."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState
from pydantic import ValidationError

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.sections import Range, describe_problems
from bakeoff.estimators.base import derived_seed
from bakeoff.params import Params
from bakeoff.tasks.table import METRICS
from bakeoff.training.executors.local import Executor
from bakeoff.training.search.space import Draw, Space, is_whole
from bakeoff.training.search.trials import Trial, TrialResult, append_trial, read_trials, run_trial

SECONDS_BETWEEN_POLLS = 2  # A worker that joins gets a trial within this time.
TRIALS_TO_JUDGE_BY = 4
RANDOM_TRIALS = 8  # Before the sampler starts to model the scores.
DRAWS_TO_FIND_A_NEW_ONE = 300


def run_trials(
    params: Params, space: Space, count: int, executor: Executor, journal: Path
) -> Iterator[list[Trial]]:
    """Yields the journal's trials once work has begun, then the new ones as they end."""
    sampler, trials = Sampler(params, space), read_trials(journal)
    for trial in trials:
        sampler.tell(trial)
    waiting = sorted(set(range(1, count + 1)) - {trial.number for trial in trials})
    running: dict[Future[TrialResult], tuple[int, Draw | None]] = {}
    news = list(trials)
    while True:
        for _ in range(min(len(waiting), executor.workers() - len(running))):
            number, draw = waiting.pop(0), None
            if number > 1 and (draw := sampler.ask(number)) is None:
                waiting.clear()
                break
            thresholds = {} if draw is None else pruning_thresholds(params.metric, trials)
            future = executor.submit(run_trial, params, space.variant(draw), thresholds)
            running[future] = number, draw
        yield news
        if not running and not waiting:
            return
        ended = wait(running, SECONDS_BETWEEN_POLLS, FIRST_COMPLETED).done
        news = [Trial(*running.pop(future), future.result()) for future in ended]
        for trial in news:
            append_trial(journal, trial)
            sampler.tell(trial)
        trials += news


def best_trial(metric: str, trials: list[Trial]) -> Trial | None:
    """The best that ran to its end; of equals, the earliest."""
    finished = [trial for trial in trials if trial.result.status == "finished"]
    return max(
        finished,
        key=lambda trial: (METRICS[metric].merit(trial.result.score or 0), -trial.number),
        default=None,
    )


def pruning_thresholds(metric: str, trials: list[Trial]) -> dict[int, float]:
    """At each checkpoint the median so far, or less if the leader itself was a slow starter.

    Optuna's pruners need the study at every checkpoint. These travel with the task instead.
    """
    seen = defaultdict(list)
    for trial in trials:
        for step, value in trial.result.checkpoints:
            seen[step].append(METRICS[metric].merit(value))
    leader = best_trial(metric, trials)
    return {
        step: min(statistics.median(seen[step]), METRICS[metric].merit(value))
        for step, value in (leader.result.checkpoints if leader else [])
        if len(seen[step]) >= TRIALS_TO_JUDGE_BY
    }


class Sampler:
    """Never proposes settings twice, since they would give the same score."""

    def __init__(self, params: Params, space: Space) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._params, self._space = params, space
        self._study = optuna.create_study(direction="maximize")
        self._axes = {key: _distribution(axis) for key, axis in space.axes.items()}
        self._running: dict[int, optuna.Trial] = {}
        self._tried = {space.variant(None).model_dump_json()}

    def ask(self, number: int) -> Draw | None:
        """None when the space has run out."""
        refusals = []
        for attempt in range(DRAWS_TO_FIND_A_NEW_ONE):
            # Seeded by the trial's number, so that a resumed search goes on as it would have.
            seed = derived_seed(self._params.seed, number, attempt)
            self._study.sampler = (
                optuna.samplers.RandomSampler(seed)
                if attempt
                else optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
            )
            asked = self._study.ask(self._axes)
            try:
                settings = self._space.variant(asked.params).model_dump_json()
            except ValidationError as error:
                refusals.append(error)
            else:
                if settings not in self._tried:
                    self._tried.add(settings)
                    self._running[number] = asked
                    return asked.params
            self._study.tell(asked, state=TrialState.FAIL)
        if len(refusals) == DRAWS_TO_FIND_A_NEW_ONE:
            raise UserError(describe_problems(refusals[0], {}, f"{layout.PARAMS}: search"))
        return None

    def tell(self, trial: Trial) -> None:
        """Learn from a trial that has just ended, or that an earlier run left."""
        if asked := self._running.pop(trial.number, None):
            self._study.tell(asked, state=TrialState.FAIL)  # Its whole record replaces it.
        self._tried.add(self._space.variant(trial.draw).model_dump_json())
        result, metric = trial.result, self._params.metric
        draw = self._space.own_draw() if trial.draw is None else trial.draw
        if draw.keys() != self._axes.keys():
            return
        finished = result.status == "finished"
        # A diverged trial counts as pruned at the start, so that the sampler shuns its settings.
        record = optuna.trial.create_trial(
            state=TrialState.COMPLETE if finished else TrialState.PRUNED,
            value=METRICS[metric].merit(result.score or 0) if finished else None,
            params=draw,
            distributions=self._axes,
            intermediate_values={
                step: METRICS[metric].merit(value) for step, value in result.checkpoints
            },
        )
        self._study.add_trial(record)


def _distribution(axis: Range | list[Any]) -> BaseDistribution:
    if not isinstance(axis, Range):
        return CategoricalDistribution(range(len(axis)))
    if is_whole(axis):
        return IntDistribution(int(axis.low), int(axis.high), log=axis.log)
    return FloatDistribution(axis.low, axis.high, log=axis.log)
