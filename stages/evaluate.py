"""Score the exported model of the variant that is named on the command line."""

import sys

from bakeoff.pipeline import stages

if __name__ == "__main__":
    stages.run(stages.evaluate, sys.argv[1])
