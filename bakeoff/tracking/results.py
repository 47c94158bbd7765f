"""This workspace's results, each known by a digest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import digest_of_files, digest_of_value, read_json
from bakeoff.config.params import Params
from bakeoff.inference.stored import SERVED_FILES, model_digest


@dataclass(frozen=True)
class Result:
    variant: str
    settings: dict[str, Any]
    digest: str


@dataclass(frozen=True)
class Leader:
    variant: str
    model_digest: str


def current_results(params: Params) -> list[Result]:
    shared = params.model_dump(
        include={"seed", "threads", "repeats", "data", "split"}, exclude_none=True
    )
    results = []
    for name, variant in params.variants.items():
        settings = variant.model_dump(exclude_none=True) | shared
        digests = []
        for folder in (layout.MODELS / name, layout.VARIANT_REPORTS / name):
            if not folder.is_dir():
                raise UserError(f"There is no {folder}. Run `dvc repro` first.")
            digests.append(digest_of_files(p for p in folder.glob("[!.]*") if p.is_file()))
        results.append(Result(name, settings, digest_of_value([name, settings, digests])))
    return results


def current_leader() -> Leader | None:
    """None when every variant failed."""
    best = read_json(layout.LEADERBOARD)["best"]
    return Leader(best, model_digest(layout.MODELS / best)) if best else None


def is_intact(folder: Path, digest: str) -> bool:
    present = all((folder / name).is_file() for name in SERVED_FILES)
    return present and model_digest(folder) == digest
