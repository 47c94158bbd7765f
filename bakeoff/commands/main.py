"""The `bakeoff` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import importlib
import sys
from typing import NoReturn

from bakeoff.config import process

COMMANDS = {
    "init": "make a project from your data, or from an example",
    "predict": "answer new rows or images with the champion or a variant",
    "promote": "replace the champion, if the evidence says that the leader is better",
    "rollback": "restore the champion before this one",
    "history": "list every decision with its evidence",
    "ui": "open MLflow on this project's runs",
    "retrain": "reproduce and promote, as CI does",
    "repro": "dvc repro, with stale variants trained side by side",
    "tune": "search for a variant's best settings",
}


def dispatch(words: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="bakeoff", description="Compare classifiers fairly, and promote the better one."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=purpose, description=purpose)
        if words[:1] == [name]:  # Only the chosen command pays for its imports.
            command = importlib.import_module(f"bakeoff.commands.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    arguments = parser.parse_args(words or ["--help"])
    arguments.run(arguments)


def main() -> NoReturn:
    process.run(lambda: dispatch(sys.argv[1:]))
