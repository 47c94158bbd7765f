"""What each command prints. A docstring is its help, and only the chosen command's imports load."""

import json
import os
import shlex
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from bakeoff.cli.describing import describe_decision, describe_lineage, describe_status
from bakeoff.config.errors import UserError
from bakeoff.config.escaping import markdown_text, one_line
from bakeoff.config.process import note, treat_signals_as_ctrl_c
from bakeoff.params import load_params
from bakeoff.project import api
from bakeoff.project.api import Project
from bakeoff.promotion.decisions import champion_of, headline

DATA_KEYS = (
    "validation",
    "test",
    "target",
    "task",
    "id",
    "group",
    "time",
    "ignore",
    "keep",
    "classes",
    "positive",
    "image",
    "decimal",
    "delimiter",
    "encoding",
)


def init(arguments: Namespace) -> None:
    """make a project from your data, or from an example"""
    root, keys = arguments.directory, {key: getattr(arguments, key) for key in DATA_KEYS}
    treat_signals_as_ctrl_c()
    api.init(root, arguments.data, example=arguments.example, **keys)
    variant = list(load_params(root / "params.yaml").variants)[-1]
    note(f"Made {root}. Its params.yaml and contract.yaml are yours to edit. Next:\n")
    if root.resolve() != Path.cwd():
        print(f"  cd {shlex.quote(str(root))}")
    print(f"  dvc repro\n  bakeoff predict NEW_DATA --variant {variant}")


def predict(arguments: Namespace) -> None:
    """predict new rows or images with the champion or a variant"""
    from bakeoff.cli.csv_output import write_predictions

    write_predictions(arguments)


def promote(arguments: Namespace) -> None:
    """replace the champion, if the evidence says that the leader is better"""
    dry_run, reason = arguments.dry_run, (arguments.reason or "").strip() or None
    if arguments.force != bool(reason):
        raise UserError("--force and --reason TEXT go together: an override goes on the record.")
    decision = Project().promote(
        arguments.variant, dry_run=dry_run, force=reason, take_over=arguments.take_over
    )
    if arguments.json:
        print(json.dumps(asdict(decision) | {"dry_run": dry_run}, indent=1))
    else:
        print(f"{headline(decision, dry_run)}\n{one_line(decision.reason)}")
    if decision.uncommitted:
        note(one_line(f"Uncommitted: {', '.join(decision.uncommitted)}."))


def rollback(arguments: Namespace) -> None:
    """restore an earlier champion"""
    decision = Project().rollback(arguments.to, arguments.reason)
    print(f"Rolled back: {decision.variant} (version {decision.version}) is the champion again.")


def status(arguments: Namespace) -> None:
    """say what is live and why, how the leader compares, and what is out of date"""
    found = Project().status()
    print(json.dumps(asdict(found), indent=1) if arguments.json else describe_status(found))


def history(arguments: Namespace) -> None:
    """list every decision with its evidence"""
    decisions = Project().history()
    if arguments.json:
        print(json.dumps([asdict(decision) for decision in decisions], indent=1))
        return
    for number, decision in enumerate(decisions, 1):
        print(f"{number}. {describe_decision(decision)}\n")
    champion = champion_of(decisions)
    print(f"The champion is version {champion}." if champion else "There is no champion.")


def lineage(arguments: Namespace) -> None:
    """say which data, commit, settings and code made a version, or check them out"""
    from bakeoff.project.rebuild import check_out, opened_version, prepare_rebuild

    name, clone = load_params().name, arguments.checkout
    with opened_version(name, arguments.version, whole=bool(clone)) as (version, found, model):
        if clone:
            steps = prepare_rebuild(found, root := check_out(found, model, clone))
            note(f"Made {root}. To rebuild the model, and compare it with the registered one:\n")
            print("\n".join(f"  {step}" for step in steps))
        elif arguments.json:
            print(json.dumps({"name": name, "version": version} | asdict(found), indent=1))
        else:
            print(f"Version {version} of {name}\n{describe_lineage(found)}")


def ui(arguments: Namespace) -> None:
    """open MLflow on this project's current results"""
    from bakeoff.cli.ui import open_ui

    open_ui(arguments.port, arguments.no_browser, arguments.pictures)


def retrain(arguments: Namespace) -> None:
    """reproduce and promote, as CI does"""
    from bakeoff.project import retraining

    title = "## bakeoff"
    try:
        params = load_params()
        title += f": {markdown_text(params.name)}"
        report = retraining.retrain(params, arguments.dry_run)
    except UserError as error:
        # Other messages may quote raw rows, which a report never has.
        failed = "Nothing was promoted, since a step failed. The job's log has the cause."
        print(f"{title}\n\n{error if isinstance(error, retraining.NoData) else failed}", flush=True)
        raise
    print(f"{title}\n\n{report}")


def repro(arguments: Namespace) -> None:
    """dvc repro, with stale variants trained side by side"""
    from bakeoff.pipeline.worker import OWNER_VARIABLE

    treat_signals_as_ctrl_c()
    os.environ[OWNER_VARIABLE] = str(os.getpid())  # Its DVC processes share one warm worker.
    Project().run(arguments.jobs, arguments.scheduler)


def tune(arguments: Namespace) -> None:
    """search for a variant's best settings"""
    from bakeoff.project import tuning

    treat_signals_as_ctrl_c()
    name, trials = arguments.variant, arguments.trials
    print(tuning.tune(load_params(), name, trials, arguments.workers, arguments.scheduler))


def upgrade(arguments: Namespace) -> None:
    """bring this project's generated files and pins up to this release"""
    from bakeoff.project.upgrade import apply_renewal, beside, plan_renewal
    from bakeoff.workspace import installation

    load_params()
    renewal, now = plan_renewal(), installation.version()
    if not arguments.dry_run:
        apply_renewal(renewal)
    if renewal.changes:
        print(f"{'Dry run: from' if arguments.dry_run else 'From'} {renewal.before} to {now}:")
        print("\n".join(f"  {change}" for change in renewal.changes))
    for remark in renewal.notes:
        print(remark)
    if renewal.unmerged:
        pairs = "".join(f"\n  {path}  {beside(path)}" for path in renewal.unmerged)
        raise UserError(
            "Your edits to these files overlap this release's, so your files stay as they are. "
            f"Merge the second of each pair into the first, then delete the second:{pairs}"
        )
    if not renewal.files:
        print(f"This project is up to date with bakeoff {now}.")
    elif not arguments.dry_run:
        print("Next: run `dvc repro`, and commit the changes.")
