"""Paths, errors, files and process set-up: what every other layer stands on."""
