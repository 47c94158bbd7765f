"""`bakeoff rollback`."""

import argparse

from bakeoff.commands.promote import reason_text
from bakeoff.config.params import load_params
from bakeoff.tracking.store import import_mlflow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reason", metavar="TEXT", type=reason_text, help="why, for the record")


def run(arguments: argparse.Namespace) -> None:
    params = load_params()
    import_mlflow()
    from bakeoff.tracking.rollback import rollback

    decision = rollback(params, arguments.reason)
    print(f"Rolled back: {decision.variant} (version {decision.version}) is the champion again.")
