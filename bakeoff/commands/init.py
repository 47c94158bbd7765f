"""`bakeoff init`: a project that is ready for `dvc repro`."""

import argparse
import shlex
from pathlib import Path

from bakeoff.commands.scaffold import examples
from bakeoff.commands.scaffold.own_data import project_from_data
from bakeoff.config.errors import UserError
from bakeoff.config.params import load_params, parse_params
from bakeoff.config.process import note

DATA_KEYS = ("test", "target", "group", "time", "ignore", "keep", "classes", "image", "decimal")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", type=Path, metavar="DIR", help="the project's folder; made if it is missing")
    add("--data", metavar="PATH", help="a table, an IDX file, a quoted glob, or class folders")
    add("--example", choices=examples.NAMES, help="a reference recipe, with its data")
    add("--test", metavar="PATH", help="test rows; without it, some are held out")
    add("--target", metavar="COLUMN", help="the label: a name, or a position counted from 0")
    add("--group", metavar="COLUMN", help="rows that share it stay in one split")
    add("--time", metavar="COLUMN", help="the latest rows by it are held out")
    add("--ignore", metavar="COLUMN", nargs="+", help="columns that no model may learn from")
    add("--keep", metavar="COLUMN", nargs="+", help="columns to use though they look leaky")
    add("--classes", metavar="CLASS", nargs="+", help="the classes, as written and in order")
    add("--image", metavar=("HEIGHT", "WIDTH", "CHANNELS"), nargs=3, type=int, help="their size")
    add("--decimal", choices=(".", ","), metavar="MARK", help="where numbers leave it in doubt")


def run(arguments: argparse.Namespace) -> None:
    root: Path = arguments.directory
    given = {key: value for key in DATA_KEYS if (value := getattr(arguments, key)) is not None}
    if arguments.example:
        if given:
            raise UserError(f"--{min(given)} does not go with --example, which has its own.")
        examples.project_from_example(root, arguments.example, arguments.data)
    elif arguments.data:
        data = given | {"folder": ".", "train": arguments.data}
        draft = {"name": "draft", "data": data, "variants": {"draft": {"model": "mlp"}}}
        project_from_data(root, parse_params(draft, "init").data)
    else:
        raise UserError("Give --data PATH for your own data, or --example NAME.")
    variant = list(load_params(root / "params.yaml").variants)[-1]
    note(f"Made {root}. Its params.yaml and contract.yaml are yours to edit. Next:\n")
    if root.resolve() != Path.cwd():
        print(f"  cd {shlex.quote(str(root))}")
    print(f"  dvc repro\n  bakeoff predict NEW_DATA --variant {variant}")
