"""Alpha spending: one error rate, shared among all the challengers that the same units judge."""

FIRST_SHARE = 0.6
PATIENCE = 4  # Half of what the first challenger leaves goes to the next so many.


def error_to_spend(confidence: float, earlier: float) -> float:
    """The chance of a false promotion that a challenger gets. All of them add up to the whole.

    `earlier` counts each earlier challenger by the share of today's units that judged it too.
    """
    return (1 - confidence) * (_spent(earlier + 1) - _spent(earlier))


def _spent(challengers: float) -> float:
    if challengers <= 1:
        return FIRST_SHARE * challengers
    return 1 - (1 - FIRST_SHARE) * PATIENCE / (challengers - 1 + PATIENCE)
