"""Before any work: check the inputs, clear what removed variants left, and write the cache keys."""

import re
import shutil
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.process import note
from bakeoff.data.validation.feature_source import features_file
from bakeoff.estimators.variants import members_of
from bakeoff.params import Params
from bakeoff.pipeline.cache_keys import write_keys
from bakeoff.workspace import installation
from bakeoff.workspace.manifest import load_manifest
from bakeoff.workspace.pointers import refuse_unpulled_data


def prepare_run(params: Params) -> None:
    if (manifest := load_manifest()) and manifest.bakeoff != (installed := installation.version()):
        note(
            f"This project's files come from bakeoff {manifest.bakeoff}, and {installed} is "
            f"installed. Run `bakeoff upgrade`, or `pip install -r {layout.REQUIREMENTS}`."
        )
    refuse_unpulled_data(Path(params.data.folder))
    check_custom_files(params)
    clear_removed_variants(params)
    write_keys(params)


def check_custom_files(params: Params) -> None:
    if params.data.features:
        features_file(params.data.features)
    for name, variant in params.variants.items():
        for member in members_of(variant):
            if (path := member.custom_file()) and not path.is_file():
                raise UserError(f"variants.{name}.function: there is no file {path}.")


def clear_removed_variants(params: Params) -> None:
    """DVC leaves the outputs of a removed stage. Folders that no stage made are the user's."""
    lock = layout.LOCK.read_text(encoding="utf-8") if layout.LOCK.exists() else ""
    for stage, parent in (("train", layout.MODELS), ("evaluate", layout.VARIANT_REPORTS)):
        for name in re.findall(rf"(?m)^  {stage}@([\w-]+):", lock):
            if name not in params.variants:
                shutil.rmtree(parent / name, ignore_errors=True)
    for folder in layout.CHECKPOINTS.glob("*"):
        if folder.name not in params.variants:
            shutil.rmtree(folder, ignore_errors=True)
