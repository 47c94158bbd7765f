"""The project's folder as git, DVC and pip see it."""
