"""Training, export and evaluation of variants."""
