"""The files that every project gets, whatever its data."""

import json
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import bakeoff

COPIED = (
    "dvc.yaml",
    "stages",
    "custom",
    ".dvcignore",
    ".gitattributes",
    ".gitignore",
    ".dvc/config",
    ".github/workflows/retrain.yml",
)

README = """\
# {name}

A bakeoff project: one data set, several variants and one registered model.

```sh
pip install -r requirements.txt
dvc repro                                  # check, split, train, compare and track
bakeoff predict NEW_DATA --variant NAME    # without --variant, the champion answers
bakeoff promote                            # make the leader the champion, if the evidence allows
bakeoff ui                                 # the runs, in MLflow
```

| path | holds |
| --- | --- |
| `params.yaml` | the data's meaning, the metric and the variants |
| `contract.yaml` | what later data must look like |
| `{folder}/` | the data, under DVC. Add a batch beside the last one, then run `dvc repro` |
| `reports/index.html` | the comparison |

To share the data and the models: `dvc remote add -d NAME URL`, then `dvc push`.
"""


def template_root() -> Path:
    """A wheel carries the template; an editable install has it in the repository's root."""
    package = Path(bakeoff.__file__).parent
    return package / "template" if (package / "template").is_dir() else package.parent


def files_under(path: Path) -> list[Path]:
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in found if not file.is_dir() and file.parent.name != "__pycache__"]


def template_files() -> dict[Path, bytes]:
    root = template_root()
    files = [file for name in COPIED for file in files_under(root / name)]
    origin = metadata.distribution("bakeoff").read_text("direct_url.json")
    return {file.relative_to(root): file.read_bytes() for file in files} | {
        Path("mlruns/.gitkeep"): b"",
        Path("requirements.txt"): requirements(json.loads(origin or "{}")).encode(),
    }


def requirements(origin: dict[str, Any]) -> str:
    """A requirements.txt from the installer's record of where bakeoff came from (PEP 610)."""
    warning = "# bakeoff is on no package index, so it must never be asked for by name alone.\n"
    if "url" not in origin:
        return warning + "# Its installer recorded no source. Add a line: bakeoff @ git+URL\n"
    parts = urlsplit(origin["url"])
    user, _, host = parts.netloc.rpartition("@")
    # An ssh address needs its user, which is no secret. Anywhere else, a user or a query may be.
    place = f"{user.partition(':')[0]}@{host}" if user and parts.scheme == "ssh" else host
    url = f"{parts.scheme}://{place}{parts.path}"
    if "vcs_info" in origin:
        url = f"{origin['vcs_info']['vcs']}+{url}@{origin['vcs_info']['commit_id']}"
    if "subdirectory" in origin:
        url += f"#subdirectory={origin['subdirectory']}"
    if parts.scheme == "file":
        warning += "# This path is on one machine. For CI, use a URL: bakeoff @ git+URL@COMMIT\n"
    return f"{warning}bakeoff @ {url}\n"
