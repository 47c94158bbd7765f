"""Before any work: clear what removed variants left, and write the stages' digests."""

import re
import shutil

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import write_json
from bakeoff.config.params import Params
from bakeoff.config.variants import Custom, members_of
from bakeoff.data.digests import current_digests


def check_custom_files(params: Params) -> None:
    for name, variant in params.variants.items():
        for member in members_of(variant):
            if isinstance(member, Custom):
                path = layout.CUSTOM / f"{member.function.partition('.')[0]}.py"
                if not path.is_file():
                    raise UserError(f"variants.{name}.function: there is no file {path}.")


def clear_removed_variants(params: Params) -> None:
    """DVC leaves the outputs of a removed stage. Folders that no stage made are the user's."""
    lock = layout.LOCK.read_text(encoding="utf-8") if layout.LOCK.exists() else ""
    for stage, parent in (("train", layout.MODELS), ("evaluate", layout.VARIANT_REPORTS)):
        for name in re.findall(rf"(?m)^  {stage}@([\w-]+):", lock):
            if name not in params.variants:
                shutil.rmtree(parent / name, ignore_errors=True)


def write_digests(params: Params) -> None:
    for name, content in current_digests(params).items():
        write_json(layout.DIGESTS / name, content)
