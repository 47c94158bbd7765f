"""Making a new project: what `bakeoff init` does."""
