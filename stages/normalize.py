"""Fit scalings, fill values and vocabularies on the training rows."""

from bakeoff.config import process
from bakeoff.data.normalize import normalize_data

if __name__ == "__main__":
    process.run(normalize_data)
