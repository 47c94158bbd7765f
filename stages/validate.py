"""Read the raw files, hold them to the contract, and keep them as typed arrays."""

from bakeoff.config import process
from bakeoff.config.params import load_params
from bakeoff.data.validation.validate import validate_data


def main() -> None:
    validate_data(load_params())


if __name__ == "__main__":
    process.run(main)
