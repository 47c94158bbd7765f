"""The file of `data.features`, held to what a served model can run, and run alike each time."""

import ast
import sys
import tokenize
from pathlib import Path

from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.serving.derivation import Function
from bakeoff.workspace.custom import file_of

SERVED_LIBRARIES = {"numpy", "pandas", *sys.stdlib_module_names}
READERS = {"open", "load", "loadtxt", "genfromtxt", "fromfile", "getenv"}
CLOCKS = {"now", "today", "utcnow"}
DATE_MAKERS = {"Timestamp", "to_datetime", "datetime64"}


def features_file(name: str) -> Path:
    if not (path := file_of(name)).is_file():
        raise UserError(f"data.features: there is no file {path}.")
    return path


def load_function(name: str) -> Function:
    path = features_file(name)
    try:
        with tokenize.open(path) as file:
            function = Function(path.as_posix(), name.partition(".")[2], file.read())
        tree = ast.parse(function.source)
    except (SyntaxError, UnicodeError) as error:
        line = f", line {error.lineno}" if getattr(error, "lineno", None) else ""  # type: ignore[union-attr]
        raise UserError(f"{path}{line}: {getattr(error, 'msg', error)}.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt | ast.expr) and (objection := _objection(node)):
            raise UserError(f"{path}, line {node.lineno}: {objection}")
    known = [key for key, value in function.define().items() if callable(value) and key != "print"]
    if function.name not in known:
        hint = did_you_mean(function.name, known) if known else ""
        raise UserError(f"data.features: {path} has no function {function.name!r}. {hint}")
    return function


def _objection(node: ast.AST) -> str | None:
    match node:
        case ast.Import(names):
            return next(filter(None, (_lacking(alias.name) for alias in names)), None)
        case ast.ImportFrom(module, _, level):
            return _lacking("." * level + (module or ""))
        case ast.Call(ast.Name("hash")) | ast.Call(_, [ast.Name("hash"), *_]):
            return "hash() differs from one process to the next. Use zlib.crc32 instead."
        case ast.Call(ast.Name("open" as called) | ast.Attribute(_, called), arguments):
            texts = {each.value for each in arguments if isinstance(each, ast.Constant)}
            if called in CLOCKS or (called in DATE_MAKERS and texts & CLOCKS):
                return (
                    "it reads the clock, so a row's result would change from day to day. Use a "
                    "fixed date, or one of the row's own."
                )
            if called in READERS or called.startswith("read_"):
                return (
                    f"{called}() reads what a served model will not have: only this file is "
                    "stored with it. Write the values into the file."
                )
    return None


def _lacking(module: str) -> str | None:
    if module.partition(".")[0] in SERVED_LIBRARIES:
        return None
    return (
        f"it imports {module}, which a served model lacks. The file of `data.features` may import "
        "only NumPy, pandas and Python's own library: give the function a file of its own."
    )
