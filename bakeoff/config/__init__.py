"""Parameters, paths, errors and process set-up: what every other layer stands on."""
