"""This workspace's results, each known by a digest."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import digest_of_files, digest_of_value
from bakeoff.config.sections import flatten
from bakeoff.params import Params
from bakeoff.serving.loading import source_files
from bakeoff.tracking import names
from bakeoff.training.model_folder import model_digest, trained_folder
from bakeoff.training.results import load_leaderboard, load_training


@dataclass(frozen=True)
class Result:
    variant: str
    settings: dict[str, str]
    digest: str


@dataclass(frozen=True)
class Candidate:
    """A trained variant that may go to the gate."""

    variant: str
    model_digest: str


def settings_of(params: Params, variant: str) -> dict[str, str]:
    """As MLflow params."""
    shared = {
        "seed",
        "threads",
        "repeats",
        "data",
        "split",
        "metric",
        *["costs"] * bool(params.costs),
    }
    own = params.variants[variant].model_dump(exclude_none=True)
    for name in params.blended(variant):
        own[f"of.{name}"] = params.variants[name].model_dump(exclude_none=True)
    return _in_use(flatten(own | params.model_dump(include=shared, exclude_none=True)))


def chosen_settings(params: Params, variant: str) -> dict[str, str]:
    """What training chose in place of `settings_of`, under the same keys."""
    prefixes = {variant: ""} | {name: f"of.{name}." for name in params.blended(variant)}
    return {
        prefix + key: value
        for name, prefix in prefixes.items()
        for key, value in load_training(name).chosen.items()
    }


def given_settings(run: Any) -> dict[str, str]:
    """A run's `settings_of`: its params, with what training chose put back."""
    given = run.data.params | json.loads(run.data.tags.get(names.CHOSEN, "{}"))
    return _in_use({key: value for key, value in given.items() if value is not None})


def _in_use(settings: dict[str, str]) -> dict[str, str]:
    """Without the shares that supplied rows or folds make void."""
    unused = {
        "split.test": "data.test" in settings,
        "split.validation": "data.validation" in settings or settings.get("split.folds") != "1",
    }
    return {key: value for key, value in settings.items() if not unused.get(key)}


def current_results(params: Params) -> list[Result]:
    results = []
    for name in params.variants:
        settings, digests = settings_of(params, name), []
        for folder in (layout.MODELS / name, layout.VARIANT_REPORTS / name):
            if not folder.is_dir():
                raise UserError(f"There is no {folder}. Run `dvc repro` first.")
            digests.append(digest_of_files(_files_of(folder)))
        results.append(Result(name, settings, digest_of_value([name, settings, digests])))
    return results


def _files_of(folder: Path) -> list[Path]:
    return [path for path in folder.glob("[!.]*") if path.is_file()] + source_files(
        folder / "serving"
    )


def current_leader() -> Candidate:
    return candidate(load_leaderboard().best)


def candidate(variant: str) -> Candidate:
    return Candidate(variant, model_digest(trained_folder(variant)))
