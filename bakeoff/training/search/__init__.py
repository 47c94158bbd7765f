"""The search for a variant's best settings."""
