"""`bakeoff retrain`: what CI does. Progress goes to stderr, and a Markdown report to stdout."""

import argparse
import subprocess
import sys
from pathlib import Path

from bakeoff.commands.promote import headline, judge_leader
from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import read_json
from bakeoff.config.params import load_params, read_yaml
from bakeoff.report.escaping import markdown_text
from bakeoff.report.leaderboard_text import markdown_leaderboard
from bakeoff.tracking.decisions import Decision
from bakeoff.tracking.freshness import DVC
from bakeoff.tracking.location import find_store

NO_REGISTRY = (
    "No lasting registry is configured, so nothing was judged or promoted. "
    "Set `MLFLOW_TRACKING_URI` to your MLflow server."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="write nothing to the registry or the DVC remote"
    )


def run(arguments: argparse.Namespace) -> None:
    params, dry_run = load_params(), arguments.dry_run
    database = find_store().database
    lasting = database is None or not database.is_relative_to(Path.cwd())
    has_remote = bool(subprocess.run([*DVC, "config", "core.remote"], capture_output=True).stdout)

    if imports := imported_data():
        dvc("update", *imports)
    # `track` comes after `compare`, and is the only stage that writes to MLflow.
    stages = [] if lasting and not dry_run else ["compare"]
    dvc("repro", *(["--pull"] if has_remote else []), *stages)
    if has_remote and not dry_run:
        dvc("push", "--run-cache")

    verdict = verdict_section(judge_leader(params, dry_run), dry_run) if lasting else NO_REGISTRY
    leaderboard = markdown_leaderboard(read_json(layout.LEADERBOARD))
    print(f"## bakeoff: {markdown_text(params.name)}\n\n{verdict}\n\n{leaderboard}")


def dvc(*words: str) -> None:
    if subprocess.run([*DVC, *words], stdout=sys.stderr).returncode:
        raise UserError(f"`dvc {words[0]}` failed, so nothing was promoted. Its message is above.")


def imported_data() -> list[str]:
    """The files of `dvc import` and `import-url`: only they have a source to update from."""
    listing = subprocess.run(["git", "ls-files", "-z", "*.dvc"], capture_output=True, text=True)
    files = [Path(name) for name in listing.stdout.split("\0")]
    return [f"./{file}" for file in files if file.is_file() and read_yaml(file).get("deps")]


def verdict_section(decision: Decision, dry_run: bool) -> str:
    lines = [f"**{markdown_text(headline(decision, dry_run))}** {markdown_text(decision.reason)}"]
    if decision.difference is not None:
        rival = f"version {decision.champion}" if decision.champion else "guessing"
        lines += [
            "",
            f"| against | gain in {markdown_text(decision.metric or '')} | "
            f"{decision.gate['confidence']:.0%} bounds, each one-sided | test rows | left out |",
            "| --- | ---: | ---: | ---: | ---: |",
            f"| {rival} | {decision.difference:+.4f} | {decision.low:+.4f} to {decision.high:+.4f} "
            f"| {decision.rows:,} | {decision.left_out:,} |",
        ]
    return "\n".join(lines)
