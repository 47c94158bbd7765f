"""Check params.yaml, clear removed variants, and digest the code and settings of each stage."""

from bakeoff.config import process
from bakeoff.config.params import load_params
from bakeoff.data.preflight import check_custom_files, clear_removed_variants, write_digests


def main() -> None:
    params = load_params()
    check_custom_files(params)
    clear_removed_variants(params)
    write_digests(params)


if __name__ == "__main__":
    process.run(main)
