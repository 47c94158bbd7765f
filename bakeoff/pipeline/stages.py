"""One function for each stage of dvc.yaml. The scripts in a project's stages/ call these names.

Each function imports what it uses. Its cache key follows those imports, and the warm worker
loads them ahead.
"""

from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from os import PathLike
from typing import TYPE_CHECKING, NoReturn

from bakeoff.config import process
from bakeoff.pipeline import worker

if TYPE_CHECKING:
    from bakeoff.params import Params

Folder = str | PathLike[str]


def run(stage: Callable[..., None], *arguments: str) -> NoReturn:
    """Run a function as the whole of a script: in the warm worker if it is one of these."""
    if stage in (preflight, validate, split, normalize, train, evaluate, compare, track):
        process.run(lambda: worker.call(stage, arguments))
    process.run(lambda: stage(*arguments))


def preflight(folder: Folder = ".") -> None:
    """Check params.yaml and the data, clear removed variants, and write the cache keys."""
    from bakeoff.pipeline.preflight import prepare_run

    with _project(folder) as params:
        prepare_run(params)


def validate(folder: Folder = ".") -> None:
    """Read the raw files, hold them to the contract, and keep them as typed arrays."""
    from bakeoff.data.validation.validate import validate_data

    with _project(folder) as params:
        validate_data(params.data)


def split(folder: Folder = ".") -> None:
    """Choose the training, validation and test rows."""
    from bakeoff.data.split import split_data

    with _project(folder) as params:
        split_data(params.split)


def normalize(folder: Folder = ".") -> None:
    """Fit scalings, fill values and vocabularies on the training rows."""
    from bakeoff.data.normalize import normalize_data

    with chdir(folder):
        normalize_data()


def train(variant: str, folder: Folder = ".") -> None:
    """Fit every fold and repeat of a variant, calibrate it and export it."""
    from bakeoff.training.train import train_variant
    from bakeoff.workspace.imports import own_modules_unloaded

    with _project(folder) as params, own_modules_unloaded():
        train_variant(params, variant)


def evaluate(variant: str, folder: Folder = ".") -> None:
    """Score a variant's exported model, and draw its confusion matrix or its residuals."""
    from bakeoff.report.variant_picture import draw_picture
    from bakeoff.training.evaluate import evaluate_variant

    with _project(folder) as params:
        if evaluate_variant(variant, params.gate.confidence):
            draw_picture(variant)


def compare(folder: Folder = ".") -> None:
    """Rank the variants on held-out rows, and write the leaderboard and the report."""
    from bakeoff.report.page import compare_variants

    with _project(folder) as params:
        compare_variants(params)


def track(folder: Folder = ".") -> None:
    """Mirror the results into MLflow, register the challenger, and print the leaderboard."""
    from bakeoff.pipeline.freshness import mirror_current_results
    from bakeoff.report.leaderboard import console_leaderboard
    from bakeoff.tracking.mirror import how_to_open
    from bakeoff.training.results import load_leaderboard

    with _project(folder) as params:
        mirror_current_results(params)
        print(f"{console_leaderboard(load_leaderboard())}\n\n{how_to_open()}")


@contextmanager
def _project(folder: Folder) -> Iterator["Params"]:
    from bakeoff.params import load_params

    process.go_offline()
    with chdir(folder):
        yield load_params()
