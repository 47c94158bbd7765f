"""A trained head on a frozen backbone. Start at `settings`."""
