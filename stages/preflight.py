"""Check params.yaml and the data, clear removed variants, and write the cache keys."""

from bakeoff.pipeline import stages

if __name__ == "__main__":
    stages.run(stages.preflight)
