"""Rank the variants on held-out rows, and write the leaderboard and the report."""

from bakeoff.pipeline import stages

if __name__ == "__main__":
    stages.run(stages.compare)
