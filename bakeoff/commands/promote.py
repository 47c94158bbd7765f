"""`bakeoff promote`."""

import argparse
import json
from dataclasses import asdict

from bakeoff.config.errors import UserError
from bakeoff.config.params import Params, load_params
from bakeoff.report.escaping import one_line
from bakeoff.tracking.decisions import Decision
from bakeoff.tracking.freshness import refusing_stale_results
from bakeoff.tracking.mirror import is_mirrored
from bakeoff.tracking.store import import_mlflow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="judge, but write nothing")
    parser.add_argument("--json", action="store_true", help="print the decision as JSON")
    parser.add_argument("--force", action="store_true", help="promote whatever the gate says")
    parser.add_argument("--reason", metavar="TEXT", type=reason_text, help="why, for --force")


def reason_text(text: str) -> str:
    return one_line(text, most=400)


def run(arguments: argparse.Namespace) -> None:
    if arguments.force != bool(arguments.reason):
        raise UserError("--force and --reason TEXT go together: an override goes on the record.")
    decision = judge_leader(load_params(), arguments.dry_run, arguments.reason or None)
    if arguments.json:
        print(json.dumps(asdict(decision) | {"dry_run": arguments.dry_run}, indent=1))
    else:
        print(f"{headline(decision, arguments.dry_run)}\n{one_line(decision.reason)}")


def judge_leader(params: Params, dry_run: bool, forced_for: str | None = None) -> Decision:
    with refusing_stale_results(params):
        import_mlflow(to_log_models=not (dry_run or is_mirrored(params)))
        from bakeoff.tracking.promotion import promote
    return promote(params, dry_run=dry_run, forced_for=forced_for)


def headline(decision: Decision, dry_run: bool = False) -> str:
    leader = decision.variant + (f" (version {decision.version})" if decision.version else "")
    if decision.verdict == "unchanged":
        return f"Unchanged: {leader}."
    if dry_run:
        return f"Dry run: {leader} would be {decision.verdict}."
    if decision.verdict == "promoted":
        return f"Promoted: {leader} is the champion."
    stays = f"version {decision.champion} stays" if decision.champion else "there is no"
    return f"Held: {leader}; {stays} champion."
