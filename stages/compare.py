"""Rank the variants on held-out rows, and write the leaderboard and the report."""

from bakeoff.config import process
from bakeoff.config.params import load_params
from bakeoff.report.compare import compare_variants


def main() -> None:
    compare_variants(load_params())


if __name__ == "__main__":
    process.run(main)
