"""The kinds of model. Start at `variants`, which lists them."""
