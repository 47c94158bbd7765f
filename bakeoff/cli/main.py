"""The `bakeoff` command's arguments. Each subcommand is the function of its name in `commands`."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from bakeoff.cli import commands
from bakeoff.config import layout, process


def main() -> NoReturn:
    process.run(lambda: dispatch(sys.argv[1:]))


def dispatch(words: list[str]) -> None:
    arguments = _parser().parse_args(words or ["--help"])
    arguments.run(arguments)


class _Version(argparse.Action):
    """Asks git only if it is given, which would slow every other command."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from bakeoff.workspace import installation

        print(f"bakeoff {installation.version()} (commit {installation.commit() or 'unknown'})")
        parser.exit()


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1; received {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bakeoff",
        description="Compare classifiers or regressors fairly, and promote the better one.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and commit")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], None]) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        subparser.set_defaults(run=run)
        return subparser

    decimal: Any = {
        "choices": (".", ","),
        "metavar": "MARK",
        "help": "where numbers leave it in doubt",
    }
    add = command(commands.init).add_argument
    add("directory", type=Path, metavar="DIR", help="the project's folder; made if it is missing")
    forms = "a table, an IDX file, a quoted glob, class folders, or a folder with train/ and test/"
    add("--data", metavar="PATH", help=forms)
    add("--example", choices=layout.EXAMPLES, help="a ready project, with its data")
    add("--validation", metavar="PATH", help="rows that rank the variants; else some are held out")
    add("--test", metavar="PATH", help="test rows; without it, some are held out")
    add("--target", metavar="COLUMN", help="what to predict: a name, or a position counted from 0")
    tasks = "predict a class, or a quantity; by default as the target's values show"
    add("--task", choices=("classification", "regression"), help=tasks)
    for key, meaning in (
        ("--id", "names a row's subject across files and exports"),
        ("--group", "rows that share it stay in one split; for image files, `folder`"),
        ("--time", "the latest rows by it are held out"),
    ):
        found = f"{meaning}; by default as the data shows, and `false` for none"
        add(key, metavar="COLUMN", type=lambda name: name != "false" and name, help=found)
    add("--ignore", metavar="COLUMN", nargs="+", help="columns that no model may learn from")
    add("--keep", metavar="COLUMN", nargs="+", help="columns to use though they look leaky")
    add("--classes", metavar="CLASS", nargs="+", help="the classes, as written and in order")
    add("--positive", metavar="CLASS", help="of two, the one looked for (default: the rarer)")
    add("--image", metavar=("HEIGHT", "WIDTH", "CHANNELS"), nargs=3, type=int, help="their size")
    add("--decimal", **decimal)
    add("--delimiter", metavar="CHARACTER", help="between cells, if the one found is wrong")
    add("--encoding", metavar="NAME", help="of text that is neither Unicode nor cp1252")

    add = command(commands.predict).add_argument
    add("path", metavar="PATH", help="a table, an IDX file, an image, a folder or a quoted glob")
    add("--variant", metavar="NAME", help="a local variant; without it, the champion predicts")
    add("--output", metavar="FILE", type=Path, help="a CSV file; without it, standard output")
    add("--explain", action="store_true", help="add the columns that moved each prediction most")
    add("--force", action="store_true", help="take input that breaks the model's contract")
    add("--decimal", **decimal)

    add = command(commands.promote).add_argument
    add("--variant", metavar="NAME", help="judge this one instead of the leader")
    add("--dry-run", action="store_true", help="judge, but write nothing")
    add("--json", action="store_true", help="print the decision as JSON")
    add("--force", action="store_true", help="promote whatever the gate says")
    add("--reason", metavar="TEXT", help="why, for --force")
    add("--take-over", action="store_true", help="claim another project's model of this name")

    add = command(commands.rollback).add_argument
    add("--to", metavar="VERSION", type=_positive, help="default: the champion before this one")
    add("--reason", metavar="TEXT", help="why, for the record")

    command(commands.status).add_argument("--json", action="store_true", help="print it as JSON")
    command(commands.history).add_argument("--json", action="store_true", help="print it as JSON")

    lineage = command(commands.lineage)
    lineage.add_argument(
        "version", nargs="?", type=_positive, metavar="VERSION", help="default: the champion"
    )
    add = lineage.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print it as JSON, with every file's name")
    add("--checkout", type=Path, metavar="DIR", help="make a clone in which to rebuild it")

    add = command(commands.ui).add_argument
    add("--port", type=int, default=5000, help="on loopback (default: 5000)")
    add("--pictures", action="store_true", help="confusion matrices or residuals, side by side")
    add("--no-browser", action="store_true", help="only print the address")

    add = command(commands.retrain).add_argument
    add("--dry-run", action="store_true", help="write nothing to the registry or the DVC remote")

    add = command(commands.repro).add_argument
    add("-j", "--jobs", type=_positive, metavar="N", help="variants at once (default: by cores)")
    add("--scheduler", metavar="ADDRESS", help="fit folds and repeats on this Dask cluster")

    tune = command(commands.tune)
    tune.add_argument("variant", metavar="VARIANT", help="its settings are the first trial")
    in_all = "in all, counting those of a search that is resumed (default: 30)"
    tune.add_argument("--trials", type=_positive, default=30, metavar="N", help=in_all)
    add = tune.add_mutually_exclusive_group().add_argument
    add("--workers", type=_positive, metavar="W", help="local processes (default: by cores)")
    add("--scheduler", metavar="ADDRESS", help="run trials on this Dask cluster")

    add = command(commands.upgrade).add_argument
    add("--dry-run", action="store_true", help="say what would change")
    return parser
