"""`bakeoff retrain`: what CI does. Progress goes to stderr, and the result is a Markdown report."""

from pathlib import Path

from bakeoff.config.errors import UserError
from bakeoff.config.escaping import markdown_text
from bakeoff.config.files import files_in
from bakeoff.config.process import note
from bakeoff.config.sections import read_yaml
from bakeoff.params import Params
from bakeoff.project.api import Project
from bakeoff.promotion.decisions import Decision, gain_texts, headline
from bakeoff.report.leaderboard import markdown_leaderboard
from bakeoff.tracking.location import find_store
from bakeoff.training.results import load_leaderboard
from bakeoff.workspace import dvc, git
from bakeoff.workspace.pointers import pointer_files, read_pointers

NO_REGISTRY = (
    "No lasting registry is configured, so nothing is judged or promoted. "
    "Set `MLFLOW_TRACKING_URI` to your MLflow server."
)


class NoData(UserError):
    """The data or the DVC remote cannot be reached, as from a fork's pull request."""

    exit_status = 3


def retrain(params: Params, dry_run: bool) -> str:
    database = find_store().database
    if not (lasting := database is None or not database.is_relative_to(Path.cwd())):
        note(NO_REGISTRY)
    has_remote = bool(dvc.ask("config", "core.remote"))
    fetch_data(Path(params.data.folder), has_remote)
    # `track` comes after `compare`, and is the only stage that writes to MLflow.
    stages = [] if lasting and not dry_run else ["compare"]
    dvc.run("repro", *["--pull"] * has_remote, *stages, stdout=2)
    if has_remote and not dry_run:
        dvc.run("push", "--run-cache", stdout=2)

    verdict = (
        verdict_section(Project().promote(dry_run=dry_run), dry_run) if lasting else NO_REGISTRY
    )
    return f"{verdict}\n\n{markdown_leaderboard(load_leaderboard())}"


def fetch_data(folder: Path, has_remote: bool) -> None:
    if (imports := imported_data()) and not _succeeds("update", *imports):
        raise NoData("Nothing ran, since `dvc update` could not get the data from its source.")
    files = pointer_files(folder, files_in(folder))
    absent = [
        pointer.path
        for file in files
        for pointer in read_pointers(file)
        if not pointer.target.exists()
    ]
    # `track` has no outputs, so for it this only asks the remote for the run cache.
    targets = [f"./{path}" for path in absent] or ["track"]
    if (has_remote or absent) and not _succeeds("pull", *["--run-cache"] * has_remote, *targets):
        raise NoData(
            "Nothing ran, since `dvc pull` could not get the data. Check that the project has a "
            "default DVC remote, that the data was pushed, and that this job has the credentials."
        )


def _succeeds(*words: str) -> bool:
    with dvc.running(*words, stdout=2) as child:
        return not child.wait()


def imported_data() -> list[str]:
    """The files of `dvc import` and `import-url`: only they have a source to update from."""
    files = [Path(name) for name in (git.ask("ls-files", "-z") or "").split("\0")]
    pointers = [file for file in files if file.suffix == ".dvc" and file.is_file()]
    return [f"./{file}" for file in pointers if read_yaml(file).get("deps")]


def verdict_section(decision: Decision, dry_run: bool) -> str:
    lines = [f"**{markdown_text(headline(decision, dry_run))}** {markdown_text(decision.reason)}"]
    if decision.difference is not None:
        rival = f"version {decision.champion}" if decision.champion else "guessing"
        gain, low, high = gain_texts(decision, "+.4f")
        lines += [
            "",
            f"| against | gain in {markdown_text(decision.metric or '')} | "
            f"{decision.gate['confidence']:.0%} bounds, each one-sided | test rows | left out |",
            "| --- | ---: | ---: | ---: | ---: |",
            f"| {rival} | {gain} | {low} to {high} | {decision.rows:,} | {decision.left_out:,} |",
        ]
    return "\n".join(lines)
