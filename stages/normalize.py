"""Fit scalings, fill values and vocabularies on the training rows."""

from bakeoff.pipeline import stages

if __name__ == "__main__":
    stages.run(stages.normalize)
