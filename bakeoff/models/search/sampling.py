"""Optuna proposes the settings. The only file that imports it."""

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
from bakeoff.config.params import Params, Range, describe_problems
from bakeoff.models.fitting import derived_seed
from bakeoff.models.search.journal import Trial
from bakeoff.models.search.space import Draw, Space, is_whole
from bakeoff.models.search.trial import merit

RANDOM_TRIALS = 8  # Before the sampler starts to model the scores.
DRAWS_TO_FIND_A_NEW_ONE = 300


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
        outcome, metric = trial.outcome, self._params.metric
        draw = self._space.own_draw() if trial.draw is None else trial.draw
        if draw.keys() != self._axes.keys():
            return
        finished = outcome.status == "finished"
        # A diverged trial counts as pruned at the start, so that the sampler shuns its settings.
        record = optuna.trial.create_trial(
            state=TrialState.COMPLETE if finished else TrialState.PRUNED,
            value=merit(metric, outcome.score or 0) if finished else None,
            params=draw,
            distributions=self._axes,
            intermediate_values={step: merit(metric, its) for step, its in outcome.checkpoints},
        )
        self._study.add_trial(record)


def _distribution(axis: Range | list[Any]) -> BaseDistribution:
    if not isinstance(axis, Range):
        return CategoricalDistribution(range(len(axis)))
    if is_whole(axis):
        return IntDistribution(int(axis.low), int(axis.high), log=axis.log)
    return FloatDistribution(axis.low, axis.high, log=axis.log)
