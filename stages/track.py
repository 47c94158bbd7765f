"""Mirror the results into MLflow, register the leader as `challenger`, print the leaderboard."""

from bakeoff.pipeline import stages

if __name__ == "__main__":
    stages.run(stages.track)
