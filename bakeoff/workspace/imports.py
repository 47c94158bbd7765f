"""The files and libraries that a piece of code imports, found without running it."""

import ast
import inspect
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bakeoff.config import layout
from bakeoff.workspace import installation

INSTALL_ROOT = installation.PACKAGE.parent
# Where Python finds the user's modules: beside a stage's script, and in the project's root.
OWN_ROOTS = (layout.STAGES, Path())
IMPORT_LINES = re.compile(rb"(?m)^ *((?:from [\w.]+ )?import (?:\([^)]*\)|.*))")
BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@dataclass(frozen=True)
class Imports:
    files: set[Path]  # Of the project, relative to its root; of bakeoff, absolute.
    libraries: set[str]


def follow(
    starts: Iterable[Path], skipped: Collection[str] = (), modules: Iterable[str] = ()
) -> Imports:
    """From files and `modules`, follow imports through bakeoff and the user's own modules."""
    files, libraries = set(starts), set()
    files.update(path for module in modules for path in _installed_files(INSTALL_ROOT, module))
    waiting, met, serving = list(files), set(), INSTALL_ROOT / "bakeoff/serving"
    while waiting:
        importer = waiting.pop()
        for module in _modules(importer):
            top = module.partition(".")[0]
            if module in met:
                continue
            if top == "bakeoff":
                met.add(module)
                is_skipped = module.startswith(tuple(skipped))
                found = [] if is_skipped else _installed_files(INSTALL_ROOT, module)
            else:
                roots = () if importer.is_absolute() else OWN_ROOTS
                found = [path for root in roots for path in _files(root, module)]
                if not found and not importer.is_relative_to(serving):  # See SERVING_LIBRARIES.
                    libraries.add(top)
            waiting += set(found) - files
            files.update(found)
    return Imports(files, libraries)


def imported_by(function: Callable[..., object]) -> list[str]:
    """The modules from which a function's body imports."""
    statements = _statements(inspect.getsource(function).encode())
    return sorted(node.module or "" for node in statements if isinstance(node, ast.ImportFrom))


def with_own_modules(files: list[Path]) -> list[Path]:
    """These files of the project, and the user's modules that they import."""
    imported = follow([path for path in files if path.suffix == ".py"], ["bakeoff"]).files
    return sorted({*files, *imported})


@contextmanager
def own_modules_unloaded() -> Iterator[None]:
    """The user's modules are then imported anew, with whatever layers or generators they hold."""
    before, path = set(sys.modules), list(sys.path)
    try:
        yield
    finally:
        sys.path[:] = path
        new = set(sys.modules) - before
        # Only custom/ and the modules that it imports: a library may lie under the root too.
        own = {
            file.parts[0].removesuffix(".py")
            for file in with_own_modules(list(layout.CUSTOM.rglob("*.py")))
        }
        for name in new:
            if name.partition(".")[0] in own:
                del sys.modules[name]


@cache
def _installed_files(root: Path, module: str) -> list[Path]:
    # The package's own __init__.py only gives the Python API, which no stage uses.
    return [path for path in _files(root, module) if path.parent != root / "bakeoff"]


def _files(root: Path, module: str) -> list[Path]:
    """The module's own file, if it is one, and those of the packages that lead to it."""
    parts = module.split(".")
    places = [root.joinpath(*parts[: count + 1]) for count in range(len(parts))]
    files = [places[-1].with_suffix(".py"), *(place / "__init__.py" for place in places)]
    return [file for file in files if file.is_file()]


def _modules(path: Path) -> list[str]:
    """Every name that a file imports, and that may be a module."""
    package = (path.relative_to(INSTALL_ROOT) if path.is_absolute() else path).parts[:-1]
    return _imported_names(path.read_bytes(), package, is_installed=path.is_absolute())


@cache
def _imported_names(source: bytes, package: tuple[str, ...], is_installed: bool) -> list[str]:
    names = []
    if is_installed:  # Quicker, but sure only for bakeoff's own formatted code.
        source = b"\n".join(IMPORT_LINES.findall(source))
    for node in _statements(source):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        else:
            above = package[: len(package) + 1 - node.level] if node.level else ()
            base = [*above, *filter(None, [node.module])]
            names += [".".join([*base, alias.name]) for alias in node.names]
            names += [".".join(base)] * bool(base)
    return names


def _statements(source: bytes) -> list[ast.Import | ast.ImportFrom]:
    try:
        waiting: list[ast.AST] = [ast.parse(source)]
    except SyntaxError, ValueError:  # Whoever imports the file reports it, with the line.
        return []
    found = []
    while waiting:  # `ast.walk` would visit every expression too.
        node = waiting.pop()
        if isinstance(node, ast.Import | ast.ImportFrom):
            found.append(node)
        waiting += [inner for block in BLOCKS for inner in getattr(node, block, ())]
    return found
