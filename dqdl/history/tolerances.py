"""The limits that the forecast and its models share, apart from them so that reading one does not import NumPy."""

RARE = 3.3
"""A range leaves out one value in a thousand, as this many deviations do under normal noise."""
FLOAT_NOISE = 1e-9
"""A relative difference that is rounding, not change."""
RECENT_RUNS = 56
"""Models are judged on at least this many runs, if there are as many."""
