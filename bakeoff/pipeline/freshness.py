"""Only results that still follow from the params, data and code are logged or judged."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bakeoff.config import layout
from bakeoff.config.errors import UserError, listed
from bakeoff.config.files import mark_generated
from bakeoff.estimators.embedding_cache import backbone_folder
from bakeoff.params import Params
from bakeoff.pipeline.cache_keys import stale_keys
from bakeoff.serving.embedding import FOLDER
from bakeoff.tracking.mirror import is_mirrored, mirror
from bakeoff.training.model_folder import share_copies
from bakeoff.workspace import dvc

STAGES = ("validate", "split", "normalize", "train", "evaluate", "compare")


def mirror_current_results(params: Params) -> None:
    mark_generated(layout.SCORES)  # DVC ignores the mark there, so its cache does not restore it.
    # DVC gives each variant a copy of its own.
    share_copies(layout.MODELS.glob(f"*/{FOLDER}/*"), backbone_folder())
    if not is_mirrored(params):
        if stale_keys(params):  # The store would keep these inputs for a model of others.
            raise UserError(
                "The settings or the code have changed since `preflight`, so nothing was logged. "
                "Run `dvc repro` again."
            )
        mirror(params)


@contextmanager
def looking_for_stale_results(params: Params) -> Iterator[Callable[[], list[str]]]:
    """DVC looks while the block runs. The function waits for it, and gives the stale stages."""

    def stale() -> list[str]:
        keys = [name.removesuffix(".json").replace("/", "@") for name in stale_keys(params)]
        return list(dict.fromkeys(keys + by_dvc()))

    with dvc.asking_status(*STAGES) as by_dvc:
        yield stale


@contextmanager
def refusing_stale_results(params: Params) -> Iterator[None]:
    """Raise at the end of the block if results are stale."""
    if not layout.LEADERBOARD.is_file():
        raise UserError("There are no results to judge. Run `dvc repro` first.")
    with looking_for_stale_results(params) as stale_stages:
        yield
        stale = stale_stages()
    if stale:
        raise UserError(
            f"The results of {listed(stale)} are out of date with the params, data "
            "or code. Run `dvc repro` first."
        )
