"""What users do with a project. Start at `api`."""
