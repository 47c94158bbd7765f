"""Compare classifiers fairly, and promote the better one."""
