"""Before any work: clear what removed variants left, and write the stages' digests."""

import shutil
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import write_json
from bakeoff.config.params import Params
from bakeoff.config.variants import Custom, members_of
from bakeoff.data.digests import current_digests


def check_inputs(params: Params) -> None:
    if not Path(params.data.folder).exists():
        raise UserError(
            f"data.folder is {params.data.folder!r}, which does not exist. "
            "Correct it in params.yaml or, in a new clone, run `dvc pull`."
        )
    for name, variant in params.variants.items():
        for member in members_of(variant):
            if isinstance(member, Custom):
                path = layout.CUSTOM / f"{member.function.partition('.')[0]}.py"
                if not path.is_file():
                    raise UserError(f"variants.{name}.function: there is no file {path}.")


def clear_removed_variants(params: Params) -> None:
    """DVC forgets a removed stage but leaves its outputs. The user's own folders stay."""
    for parent, mark in (
        (layout.MODELS, "training.json"),
        (layout.VARIANT_REPORTS, "metrics.json"),
    ):
        for path in parent.glob(f"*/{mark}"):
            if path.parent.name not in params.variants:
                shutil.rmtree(path.parent)


def write_digests(params: Params) -> None:
    for name, content in current_digests(params).items():
        write_json(layout.DIGESTS / name, content)
