"""Results as people and tools read them."""

from typing import TYPE_CHECKING

from dqdl.common.imports import lazy_exports

if TYPE_CHECKING:
    from reports.backtest import backtest_page as backtest_page
    from reports.check import check_page as check_page
    from reports.inline import show as show
    from reports.overview import write_overview as write_overview
    from reports.profile import profile_page as profile_page
else:
    # Loaded on first use, so that a check that prints to the terminal does not pay for Jinja2.
    __getattr__, __dir__ = lazy_exports(__name__)
