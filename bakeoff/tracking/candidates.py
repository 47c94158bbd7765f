"""This workspace's results, each known by a digest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import digest_of_files, digest_of_value
from bakeoff.params import Params
from bakeoff.serving.loading import source_files
from bakeoff.tracking import names
from bakeoff.training.model_folder import model_digest, trained_folder
from bakeoff.training.results import load_leaderboard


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


def given_settings(run: Any) -> dict[str, str]:
    """A run's `settings_of`: its params, less those that training chose."""
    chosen = run.data.tags.get(names.CHOSEN, "").split(", ")
    return _in_use({key: value for key, value in run.data.params.items() if key not in chosen})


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


def flatten(settings: Any, prefix: str = "") -> dict[str, str]:
    """Nested settings as MLflow params, with dotted keys."""
    flat: dict[str, str] = {}
    for key, value in settings.items():
        if key == "members":
            value = dict(enumerate(value))
        # Keys of other mappings are the user's own text, which MLflow may refuse.
        if isinstance(value, dict) and key not in ("class_weight", "options", "costs"):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = str(value)[:6000]
    return flat
