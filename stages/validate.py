"""Read the raw files, hold them to the contract, and keep them as typed arrays."""

from bakeoff.pipeline import stages

if __name__ == "__main__":
    stages.run(stages.validate)
