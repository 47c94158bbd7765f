"""Choose the training, validation and test rows."""

from bakeoff.pipeline import stages

if __name__ == "__main__":
    stages.run(stages.split)
