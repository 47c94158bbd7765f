"""Score the exported model of the variant that is named on the command line."""

import sys

from bakeoff.config import process
from bakeoff.models.evaluation import evaluate_variant
from bakeoff.report.confusion_picture import draw_confusion


def main() -> None:
    name = sys.argv[1]
    if evaluate_variant(name):
        draw_confusion(name)


if __name__ == "__main__":
    process.run(main)
