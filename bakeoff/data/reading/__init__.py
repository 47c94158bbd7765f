"""Files to batches of rows. Start at `source.find_source` and `read.read_batches`."""
