"""Put the commit into each build, since an installed copy has no repository to ask."""

from __future__ import annotations  # An older Python must get as far as its refusal.

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

COMMIT_FILE = "bakeoff/COMMIT"


class CommitHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        runpy.run_path(str(root / "bakeoff/config/interpreter.py"), run_name="__main__")
        self.scratch = tempfile.TemporaryDirectory()
        # An editable install asks git each time; an sdist has the file already.
        if version != "editable" and (root / ".git").exists():
            git = runpy.run_path(str(root / "bakeoff/workspace/git.py"))
            path = Path(self.scratch.name, "COMMIT")
            path.write_text(git["describe"](root) or "")
            build_data["force_include"][str(path)] = COMMIT_FILE

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
