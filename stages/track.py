"""Mirror the results into MLflow, register the leader as `challenger`, print the leaderboard."""

from bakeoff.config import layout, process
from bakeoff.config.files import read_json
from bakeoff.config.params import load_params
from bakeoff.report.leaderboard_text import console_leaderboard
from bakeoff.tracking.mirror import how_to_open, track


def main() -> None:
    track(load_params())
    print(console_leaderboard(read_json(layout.LEADERBOARD)))
    print(f"\n{how_to_open()}")


if __name__ == "__main__":
    process.run(main)
