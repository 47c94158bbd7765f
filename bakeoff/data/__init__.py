"""From the user's files to typed, validated, split rows."""
