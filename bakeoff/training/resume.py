"""Where a variant's checkpoints lie, what makes them stale, and a finished fold as one."""

import shutil

from bakeoff.config import layout
from bakeoff.config.files import digest_of_files, digest_of_value
from bakeoff.estimators.checkpoint import Checkpoint, CheckpointFolder, State
from bakeoff.params import Params
from bakeoff.training import reuse
from bakeoff.training.trainer import FoldResult, Trainer
from bakeoff.workspace import installation


def open_checkpoints(trainer: Trainer, params: Params, name: str) -> CheckpointFolder:
    # Read at the start, since the user may edit them during training.
    inputs = reuse.key_of(params, trainer.workload, name), trainer.device

    def key() -> str:
        """Only a long run needs it. `dvc repro --single-item` leaves an old cache key."""
        code = digest_of_files(installation.PACKAGE.rglob("*.py"))
        data = digest_of_files(path for path in layout.VALIDATED.rglob("*") if path.is_file())
        return digest_of_value([inputs, code, data])

    return CheckpointFolder(layout.CHECKPOINTS / name, key)


def delete_checkpoints(name: str) -> None:
    shutil.rmtree(layout.CHECKPOINTS / name, ignore_errors=True)


def save_fold(checkpoint: Checkpoint, result: FoldResult) -> None:
    probed = [] if result.probed is None else [result.probed]
    checkpoint.save(State(result.curves, [result.outputs, *probed]))


def load_fold(checkpoint: Checkpoint) -> FoldResult | None:
    if not (state := checkpoint.load()):
        return None
    return FoldResult(state.arrays[0], state.values, *state.arrays[1:])
