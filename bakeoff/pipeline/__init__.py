"""The DVC stages, their cache keys, and the warm worker that runs them. Start at `stages`."""
