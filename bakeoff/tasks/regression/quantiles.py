"""A numeric target in bins of about equal size, for all that compares rows by their label."""

import numpy as np

from bakeoff.statistics.metric import Floats, Integers

MOST_STRATA, ROWS_A_STRATUM = 10, 20


def quantile_bins(targets: Floats, count: int, among: Floats | None = None) -> Integers:
    """From 0, by the quantiles of `among`, or of the targets. Equal targets share a bin."""
    among = targets if among is None else among
    edges = np.quantile(among, np.arange(1, count) / count, method="inverted_cdf")
    if len(below := among[among < among.max()]):  # Or the last bin could be empty.
        return np.searchsorted(np.unique(np.minimum(edges, below.max())), targets).astype(np.int32)
    return np.zeros(len(targets), np.int32)


def strata(targets: Floats) -> Integers:
    return quantile_bins(targets, int(np.clip(len(targets) // ROWS_A_STRATUM, 2, MOST_STRATA)))
