"""The files that every project gets, whatever its data."""

import json
import re
import uuid
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.interpreter import PYTHON
from bakeoff.project.pins import requirements
from bakeoff.workspace import installation
from bakeoff.workspace.manifest import Manifest

COPIED = (
    "dvc.yaml",
    "stages",
    "custom/README.md",
    ".dvcignore",
    ".gitattributes",
    ".gitignore",
    ".dvc/config",
)
WORKFLOW = ".github/workflows/retrain.yml"

README = """\
# {name}

A bakeoff project: one data set, several variants and one registered model.

```sh
pip install -r requirements.txt
dvc repro                                  # check, split, train, compare and track
bakeoff predict NEW_DATA --variant NAME    # without --variant, the champion predicts
bakeoff promote                            # make the leader the champion, if the evidence allows
bakeoff ui                                 # the runs, in MLflow
bakeoff upgrade                            # after installing a later bakeoff
```

| path | holds |
| --- | --- |
| `params.yaml` | the data's meaning, the metric and the variants |
| `contract.yaml` | what later data must look like |
| `{folder}/` | the data, under DVC. Add a batch beside the last one, then run `dvc repro` |
| `reports/index.html` | the comparison |
| `requirements.txt`, `constraints.txt` | bakeoff and the libraries that you add; every version |

`dvc repro` deletes and rewrites each folder that has a `GENERATED.txt`, so save nothing there.
To share the data and the models: `dvc remote add -d NAME URL`, then `dvc push`.
"""


def template_root() -> Path:
    """A wheel carries the template; an editable install has it in the repository's root."""
    package = installation.PACKAGE
    return package / "template" if (package / "template").is_dir() else package.parent


def files_under(path: Path) -> list[Path]:
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in found if not file.is_dir() and file.parent.name != "__pycache__"]


def generated_texts(workflow: str, prefix: str) -> dict[str, str]:
    """What `upgrade` renews, by path. `prefix` is the project's place in its git repository."""
    root = template_root()
    files = [file for name in COPIED for file in files_under(root / name)]
    texts = {file.relative_to(root).as_posix(): file.read_text("utf-8") for file in files}
    # In a workflow, only an expression can spell the start of an expression.
    folder = json.dumps(prefix.rstrip("/").replace("${{", "${{ '${{' }}"), ensure_ascii=False)
    steps = (root / WORKFLOW).read_text("utf-8")
    steps = re.sub(r'(?<=python-version: ")[\d.]+', PYTHON, steps)
    return texts | {
        workflow: steps.replace('PROJECT: "."', f"PROJECT: {folder}") if prefix else steps,
        layout.REQUIREMENTS.name: requirements(installation.source()),
        layout.CONSTRAINTS.name: installation.pins(),
    }


def manifest_of(project: str, workflow: str, texts: dict[str, str]) -> Manifest:
    lines = {name: text.split("\n") for name, text in texts.items()}
    return Manifest(project, installation.version(), workflow, lines)


def template_files(prefix: str | None) -> dict[Path, bytes]:
    """The files of a new project, by path from its root."""
    workflow = WORKFLOW
    if prefix:
        name = re.sub(r"[^\w.-]+", "-", prefix.rstrip("/"))
        workflow = "../" * prefix.count("/") + WORKFLOW.replace(".yml", f"-{name}.yml")
    texts = generated_texts(workflow, prefix or "")
    return {Path(name): text.encode() for name, text in texts.items()} | {
        Path("mlruns/.gitkeep"): b"",
        layout.MANIFEST: manifest_of(uuid.uuid4().hex, workflow, texts).to_bytes(),
    }
