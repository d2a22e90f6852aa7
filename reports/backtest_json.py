"""A back-test as strict JSON. Each batch has the shape that one check has."""

from __future__ import annotations

import json
from typing import Any

from dqdl.backtests.records import Backtest
from reports import backtest_grid as grid


def render(backtest: Backtest, *, values: bool = False) -> str:
    shown = grid.as_shown(backtest, values=values)
    content = {"BatchBy": shown.by, **_of_ruleset(shown, values), "Notes": list(shown.notes)}
    if shown.compared is not None:
        content["Compared"] = _of_ruleset(shown.compared, values)
        content["Differences"] = [batch.name for batch, _ in shown.differences]
    # JSON has no NaN or infinity, so they become the strings that one check has for them.
    return json.dumps(json.loads(json.dumps(content), parse_constant=str), indent=2, allow_nan=False) + "\n"


def _of_ruleset(backtest: Backtest, values: bool) -> dict[str, Any]:
    return {
        "Passed": backtest.passed,
        "Rules": [
            {
                "Description": track.description,
                "Results": [verdict.outcome.value for verdict in track.verdicts],
                "FailedBatches": [batch.name for batch, _ in grid.failures(backtest, track)],
            }
            for track in backtest.rules
        ],
        "Batches": [
            {"Batch": batch.name, "Passed": batch.result.passed, **batch.result.to_dict(values=values)}
            for batch in backtest.batches
        ],
    }
