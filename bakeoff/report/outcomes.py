"""What the earlier stages found, read once."""

from dataclasses import dataclass
from typing import Any

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import read_json
from bakeoff.config.params import Params
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.split import Split, load_split
from bakeoff.models.results import Training, load_evaluation, load_training
from bakeoff.report.escaping import one_line
from bakeoff.statistics.answers import Answers


@dataclass(frozen=True)
class Outcome:
    """A variant that finished. Of the test rows it holds the scores, never the answers."""

    training: Training
    held_out: list[Answers]  # One a seed, over `split.held_out`; the exported model's comes first.
    test_scores: dict[str, Any]
    model_bytes: int


@dataclass(frozen=True)
class Outcomes:
    params: Params
    dataset: Dataset
    split: Split
    finished: dict[str, Outcome]
    failed: dict[str, str]  # The cause, by variant.


def load_outcomes(params: Params) -> Outcomes:
    """The results of the variants in `params`: a removed variant's folder may still be there."""
    finished, failed = {}, {}
    for name in params.variants:
        metrics = read_json(layout.VARIANT_REPORTS / name / "metrics.json")
        if metrics["status"] == "ok":
            size = (layout.MODELS / name / "model.onnx").stat().st_size
            held_out = load_evaluation(name).validation
            finished[name] = Outcome(load_training(name), held_out, metrics["test"], size)
        else:
            failed[name] = metrics["cause"]
    if not finished:
        causes = "".join(f"\n  {name}: {one_line(cause)}" for name, cause in failed.items())
        raise UserError(
            f"Every variant failed, so there is nothing to rank:{causes}\n"
            f"Change their settings in {layout.PARAMS}, then run `dvc repro` again."
        )
    return Outcomes(params, load_dataset(), load_split(), finished, failed)
