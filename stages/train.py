"""Train the variant that is named on the command line, and export it."""

import sys

from bakeoff.pipeline import stages

if __name__ == "__main__":
    stages.run(stages.train, sys.argv[1])
