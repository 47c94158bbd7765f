"""`make bench`: print the rows of docs/performance.md. Run it on an idle machine."""

import argparse
import tempfile
from pathlib import Path

from bakeoff.config.process import go_offline
from benchmarks import interfaces, pipeline, training, wide

PARTS = {
    "recipe-a": pipeline.recipe_a,
    "five-variants": pipeline.five_variants,
    "mlp": training.mlp,
    "convnet": training.convnet,
    "optdigits": training.optdigits,
    "larger-cnn": training.larger_cnn,
    "fashion": training.fashion,
    **wide.PARTS,
    "serving": interfaces.serving_times,
    "store": interfaces.store,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"all, or some of: {' '.join(PARTS)}")
    parser.add_argument("--runs", type=int, default=5, help="runs behind each median")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is named {min(unknown)}")
    go_offline()
    for name in arguments.parts or PARTS:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch), arguments.runs)


if __name__ == "__main__":
    main()
