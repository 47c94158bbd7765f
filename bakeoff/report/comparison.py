"""What the earlier stages found, read once for the leaderboard and the page."""

from dataclasses import dataclass

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.escaping import one_line
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.split import Split, load_split
from bakeoff.params import Params
from bakeoff.statistics.metric import AnyPredictions, Scores
from bakeoff.tasks.goal import Goal
from bakeoff.training.model_folder import graph_bytes
from bakeoff.training.results import Training, load_evaluation, load_metrics, load_training


@dataclass(frozen=True)
class Finished:
    """A variant that finished. Of the test rows it holds the scores, never the predictions."""

    training: Training
    held_out: list[AnyPredictions]  # One a seed, over `split.held_out`; the exported one's first.
    held_out_scores: Scores  # Means over the seeds.
    test_scores: Scores
    model_bytes: int

    @property
    def sole_member(self) -> str | None:
        """The variant that has all of a blend's weight, if one has."""
        return next((name for name, weight in self.training.weights.items() if weight == 1), None)


@dataclass(frozen=True)
class Comparison:
    params: Params
    dataset: Dataset
    split: Split
    finished: dict[str, Finished]
    failed: dict[str, str]  # The cause, by variant.

    @property
    def goal(self) -> Goal:
        dataset = self.dataset
        return self.params.goal(dataset.schema.classes, dataset.class_counts(self.split.train))

    def twins_of(self, name: str) -> list[str]:
        """The other variants that are this model again, since a blend gives one all its weight."""
        sources = {own: variant.sole_member or own for own, variant in self.finished.items()}
        return [own for own in sources if own != name and sources[own] == sources[name]]


def load_comparison(params: Params) -> Comparison:
    """The results of the variants in `params`: a removed variant's folder may still be there."""
    finished, failed = {}, {}
    for name in params.variants:
        metrics = load_metrics(name)
        if metrics.status == "ok":
            size = graph_bytes(layout.MODELS / name)
            held_out = load_evaluation(name).validation
            finished[name] = Finished(
                load_training(name), held_out, metrics.validation, metrics.test, size
            )
        else:
            failed[name] = metrics.cause or ""
    if not finished:
        causes = "".join(f"\n  {name}: {one_line(cause)}" for name, cause in failed.items())
        raise UserError(
            f"Every variant failed, so there is nothing to rank:{causes}\n"
            f"Change their settings in {layout.PARAMS} or their code, then run `dvc repro` again."
        )
    return Comparison(params, load_dataset(), load_split(), finished, failed)
