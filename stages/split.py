"""Choose the training, validation and test rows."""

from bakeoff.config import process
from bakeoff.config.params import load_params
from bakeoff.data.splitting import split_data


def main() -> None:
    split_data(load_params())


if __name__ == "__main__":
    process.run(main)
