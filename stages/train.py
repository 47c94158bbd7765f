"""Train the variant that is named on the command line, and export it."""

import sys

from bakeoff.config import process
from bakeoff.config.params import load_params
from bakeoff.models.training import train_variant


def main() -> None:
    train_variant(load_params(), sys.argv[1])


if __name__ == "__main__":
    process.run(main)
