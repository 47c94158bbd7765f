"""Run each example on several training seeds, and print the table of docs/recipes.md.

python -m benchmarks.recipes [--seeds 5] [EXAMPLE ...]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from bakeoff.config import layout
from bakeoff.config.files import read_json
from bakeoff.config.process import note
from bakeoff.params import load_params

PUBLISHED = {
    "mnist-csv": {"sgd-32-8": "74.78%", "sgd-128-64-32": "88.90%", "adam-128-32": "88.29%"},
    "optdigits": {"leaky-128-64": "88.6%"},
    "mnist-png": {"softmax-200": "100%, 62.12%"},
    "iris": {"perceptron": "96%, 92%"},
}


def run(folder: Path, *command: str) -> None:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")


def accuracies(example: str, seeds: int, folder: Path) -> dict[str, list[float | None]]:
    """Each variant's test accuracy on each seed; None where it diverged."""
    run(folder, "bakeoff", "init", example, "--example", example)
    project = folder / example
    params = project / layout.PARAMS
    found = defaultdict(list)
    for seed in range(seeds):
        note(f"{example}, seed {seed}")
        params.write_text(re.sub(r"(?m)^seed: \d+", f"seed: {seed}", params.read_text()))
        run(project, "dvc", "repro", "evaluate")
        for name in load_params(params).variants:
            metrics = read_json(project / layout.VARIANT_REPORTS / name / "metrics.json")
            found[name].append(metrics["test"]["accuracy"] if metrics["status"] == "ok" else None)
    return found


def summary(scores: list[float | None]) -> str:
    done = [score for score in scores if score is not None]
    parts = [f"{mean(done):.2%} ({min(done):.2%} to {max(done):.2%})"] if done else []
    return ", ".join(parts + [f"{len(scores) - len(done)} diverged"] * (None in scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="*", default=list(PUBLISHED), metavar="EXAMPLE")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    print("| example | variant | published | measured |\n| --- | --- | --- | --- |")
    for example in arguments.examples:
        with tempfile.TemporaryDirectory() as folder:
            for name, scores in accuracies(example, arguments.seeds, Path(folder)).items():
                published = PUBLISHED.get(example, {}).get(name, "")
                print(f"| `{example}` | `{name}` | {published} | {summary(scores)} |", flush=True)


if __name__ == "__main__":
    main()
