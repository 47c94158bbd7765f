"""`bakeoff history`."""

import argparse
import json
from dataclasses import asdict

from bakeoff.config.params import load_params
from bakeoff.report.escaping import one_line
from bakeoff.tracking.decisions import Decision, champion_of
from bakeoff.tracking.store import import_mlflow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the decisions as JSON")


def run(arguments: argparse.Namespace) -> None:
    params = load_params()
    import_mlflow()
    from bakeoff.tracking.rollback import history

    decisions = history(params)
    if arguments.json:
        print(json.dumps([asdict(decision) for decision in decisions], indent=1))
        return
    for number, decision in enumerate(decisions, 1):
        print(f"{number}. {describe(decision)}\n")
    champion = champion_of(decisions)
    print(f"The champion is version {champion}." if champion else "There is no champion.")


def describe(decision: Decision) -> str:
    subject = f"version {decision.version} ({decision.variant})" if decision.version else "none"
    judged = decision.verdict in ("promoted", "held")
    action = decision.verdict if judged else f"{decision.verdict.replace('_', ' ')} to"
    champion = f"version {decision.champion}" if decision.champion else "no champion"
    details = [decision.time, decision.user, decision.commit and f"commit {decision.commit[:8]}"]
    if decision.difference is not None:
        details.append(
            f"gain in {decision.metric} {decision.difference:+.3g} ({decision.low:+.3g} to "
            f"{decision.high:+.3g}) on {decision.rows:,} test rows, "
            f"their challenger no. {decision.challengers_judged}"
        )
    lines = [
        f"{action} {subject}, {'against' if judged else 'from'} {champion}",
        decision.reason,
        "; ".join(filter(None, details)),
    ]
    return "\n   ".join(map(one_line, lines))
