"""Times that differ only below the microsecond, and how many of them each reference has."""

from datetime import date

import polars as pl

START = 1_700_000_000_123_456_000
TRADES = pl.DataFrame({"id": [1, 2, 3], "at": pl.Series([START, START + 70, START + 789]).cast(pl.Datetime("ns"))})
TEXTS = ["2023-11-14 22:13:20.123456", "2023-11-14T23:13:20.12345607+01:00", "2023-11-14 22:13:20.123456788"]
REFERENCES = {
    "the same": (TRADES["at"], 3),
    "one later": ((TRADES["at"].to_physical() + 1).cast(pl.Datetime("ns")), 0),
    "in another zone": (TRADES["at"].dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"), 3),
    "cut short": (TRADES["at"].dt.cast_time_unit("us"), 1),
    "as text": (pl.Series(TEXTS), 2),
    "days": (pl.Series([date(2023, 11, 14)] * 3), 0),
}
RULES = ['ReferentialIntegrity "at" "other.at" = 1', 'DatasetMatch "other" "id" = 1']


def reference(times):
    return TRADES.with_columns(at=times)
