"""The page of a back-test: a table of rules by batches, in which each rule opens to its failures."""

from __future__ import annotations

from dqdl.backtests.records import Backtest, counted_batches
from reports import backtest_grid as grid
from reports import pages
from reports.phrases import short_name

_BATCHES_LISTED = 100


def backtest_page(
    backtest: Backtest, *, values: bool = True, names: tuple[str, str] = ("this ruleset", "the other")
) -> str:
    """Return the back-test as one HTML page that opens offline.

    Args:
        backtest: What `dqdl.backtest` returned.
        values: Whether messages may hold data values. The names of the batches are always shown.
        names: What to call the ruleset, and the one that it is compared with.
    """
    backtest = grid.as_shown(backtest, values=values)
    return pages.render(
        "backtest.html",
        title=short_name(backtest.batches[0].result.sources[0].name),
        backtest=backtest,
        names=names,
        values=values,
        grid=grid,
        counted_batches=counted_batches,
        most=_BATCHES_LISTED,
    )
