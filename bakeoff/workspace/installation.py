"""Which bakeoff and which libraries are running, in the form that pip installs again."""

import json
import re
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bakeoff.config.interpreter import PYTHON
from bakeoff.workspace import git

PACKAGE = Path(__file__).parents[1]
PINS_HEADER = f"# The environment, on Python {PYTHON}. `bakeoff upgrade` renews these pins."
INSTALLERS = ("pip", "uv")
DISTRIBUTIONS = {"PIL": "pillow", "sklearn": "scikit-learn"}  # Where a module has another name.


@cache
def version(module: str = "bakeoff") -> str:
    return metadata.version(DISTRIBUTIONS.get(module, module))


def library_versions(modules: Iterable[str]) -> dict[str, str]:
    return {name: version(name) for name in sorted({name.partition(".")[0] for name in modules})}


@cache
def commit() -> str | None:
    """Ends in `-dirty` if the source had uncommitted edits. None if it was under no git."""
    if (built := PACKAGE / "COMMIT").is_file():
        return built.read_text() or None
    return git.describe(PACKAGE.parent) if (PACKAGE.parent / ".git").exists() else None


def clean_commit() -> str | None:
    return None if (found := commit()) is None or found.endswith("-dirty") else found


def source() -> str | None:
    """The address from which pip gets this very bakeoff."""
    record = metadata.distribution("bakeoff").read_text("direct_url.json")
    return source_from(json.loads(record or "{}"), clean_commit())


def source_from(record: dict[str, Any], built_at: str | None = None) -> str | None:
    """From the installer's record (PEP 610), less any secret in it."""
    if "url" not in record:
        return None
    parts = urlsplit(record["url"])
    user, _, host = parts.netloc.rpartition("@")
    # An ssh address needs its user, which is no secret. Anywhere else, a user or a query may be.
    place = f"{user.partition(':')[0]}@{host}" if user and parts.scheme == "ssh" else host
    url = f"{parts.scheme}://{place}{parts.path}"
    if "vcs_info" in record:
        url = f"{record['vcs_info']['vcs']}+{url}@{record['vcs_info']['commit_id']}"
    elif "dir_info" in record and built_at:  # The clone will move on; its commit will not.
        url = f"git+{url}@{built_at}"
    return url + (f"#subdirectory={record['subdirectory']}" if "subdirectory" in record else "")


def library_name(requirement: str) -> str:
    """The normalized name that a line of a requirements file starts with, or else ''."""
    found = re.match(r"\s*([A-Za-z0-9][\w.-]*)\s*($|[\[@=<>!~;#(])", requirement)
    return re.sub(r"[-_.]+", "-", found[1]).lower() if found else ""


@cache
def pins() -> str:
    """Every installed library. As constraints they install nothing, so any platform takes them."""
    found: dict[str, str] = {}
    for distribution in metadata.distributions():
        # `distribution.name` would parse each library's whole description.
        text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
        name, number = (re.search(rf"(?m)^{key}: *(\S+)", text) for key in ("Name", "Version"))
        if name and number:
            found.setdefault(library_name(name[1]), number[1])  # The first on the path is imported.
    names = sorted(found.keys() - {"", "bakeoff", *INSTALLERS})
    return "\n".join([PINS_HEADER, *(f"{name}=={found[name]}" for name in names), ""])
