"""The gate's policy, and the record of its decisions."""
