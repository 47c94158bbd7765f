"""Making a new project: what `init` does."""
