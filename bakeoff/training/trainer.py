"""Fit a variant on one fold. Stages, searches and clusters use this."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bakeoff.config.errors import UserError
from bakeoff.config.sections import flatten
from bakeoff.data.dataset import load_dataset
from bakeoff.data.normalize import load_encoders
from bakeoff.data.split import load_split
from bakeoff.estimators.base import Estimator, FitData, Point, Workload
from bakeoff.estimators.checkpoint import Checkpoint
from bakeoff.estimators.combined import Mean, Rescaled
from bakeoff.estimators.variants import Variant, backbones_of, members_of
from bakeoff.params import Params
from bakeoff.serving.cells import Array
from bakeoff.serving.schema import Rows
from bakeoff.tasks.regression.scales import may_repay_a_log
from bakeoff.training.probes import plan_probes


@dataclass(frozen=True)
class FoldResult:
    outputs: Array  # Of the fold's validation rows: see `Trainer.predict`.
    curves: list[Point] = field(default_factory=list)
    probed: Array | None = None  # See `Probes.run`.


def load_workload(params: Params) -> Workload:
    dataset, split = load_dataset(), load_split()
    goal = params.goal_for(dataset, split.train)
    return Workload(dataset, split, *load_encoders(len(split.folds)), params.threads, goal)


class Trainer:
    """A variant's estimators. Keep one for all of its folds: they then share a traced graph."""

    def __init__(self, workload: Workload, variant: Variant) -> None:
        self.workload = workload
        self.variant = variant
        self.estimators: list[Estimator] = []
        self.sources: list[Estimator] = []  # One, or one for each scale of a numeric target.
        for log in _scales(workload, variant):
            members = [member.estimator(workload) for member in members_of(variant)]
            mean = Mean(members, workload.dataset.schema.outputs)
            self.estimators += members
            self.sources.append(mean if log is None else Rescaled(mean, workload.goal, log=log))

    def fit(self, data: FitData) -> None:
        for index, source in enumerate(self.sources):
            source.fit(data.as_part(index, len(self.sources)))

    @property
    def device(self) -> str:
        return next((one.device for one in self.estimators if one.device != "CPU"), "CPU")

    def predict(self, rows: Rows) -> Array:
        """The sources' outputs side by side, not yet calibrated."""
        return np.hstack([source.predict(rows) for source in self.sources])

    def by_source(self, outputs: Array) -> Array:
        """What `predict` gave, with a first axis of sources."""
        return np.stack(np.split(outputs, len(self.sources), axis=-1))

    def log_weight(self, weights: Array) -> float:
        """Of these weights of the sources, the one that goes to the target's logarithm."""
        return float(weights[-1]) if _scales(self.workload, self.variant)[-1] else 0.0

    def chosen(self, weights: Array) -> dict[str, str]:
        """Where the latest fit of the source that weighs most departs from params.yaml."""
        members = members_of(self.variant)
        chosen: dict[str, str] = {}
        estimators = self.estimators[int(weights.argmax()) * len(members) :]
        for at, (member, estimator) in enumerate(zip(members, estimators, strict=False)):
            prefix = "" if member is self.variant else f"members.{at}."
            given = flatten(member.model_dump(exclude_none=True), prefix)
            chosen |= dict(flatten(estimator.settings_used(), prefix).items() - given.items())
        return dict(sorted(chosen.items()))

    def fit_fold(
        self,
        index: int,
        seed: int,
        *,
        describe: bool = False,
        progress: Callable[[float], None] = lambda share: None,
        checkpoint: Checkpoint | None = None,
    ) -> FoldResult:
        """Fit one fold and predict its validation rows. `describe` adds curves and probes."""
        dataset, folds = self.workload.dataset, self.workload.split.folds
        fold, encoder = folds[index], self.workload.fold_encoders[index]
        curves: list[Point] = []
        watch = curves.append if describe and index == 0 else None
        rows = fold.train, fold.validation
        self.fit(FitData(dataset, encoder, *rows, seed, watch, progress, checkpoint))
        outputs = self.predict(dataset.rows.take(fold.validation))
        if not describe:
            return FoldResult(outputs)
        embeds = bool(backbones_of(self.variant, self.workload))
        probed = plan_probes(self.workload).run(self.predict, index, embeds)
        return FoldResult(outputs, curves, probed)


def _scales(workload: Workload, variant: Variant) -> list[bool | None]:
    """Whether each source learns the target's logarithm; None for classes."""
    if not workload.dataset.schema.is_regression:
        return [None]
    targets = workload.dataset.targets[workload.split.train]
    if variant.log_target and targets.min() < 0:
        raise UserError(
            f"log_target needs a target that is never negative; found {targets.min():g}."
        )
    if variant.log_target is None and may_repay_a_log(targets):
        return [False, True]
    return [bool(variant.log_target)]


def check_exportable(workload: Workload, variant: Variant) -> None:
    for member in members_of(variant):
        member.check_exportable(workload)
