import csv
import json
import math
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from dqdl.history.records import Expectation, Series, StoredMetric, Verdict
from dqdl_cli.commands.history_views import sparkline
from dqdl_cli.main import main
from tests.history.runs import ROWS, TOTAL, at, baseline, run


@pytest.fixture
def dqdl(tmp_path, monkeypatch, capsys):
    """Runs `dqdl history`, and gives what it printed: the output or, on failure, the error."""
    monkeypatch.setenv("DQDL_HOME", str(tmp_path))

    def call(*words, status=0):
        assert main(["history", *map(str, words)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return call


@pytest.fixture
def orders(history):
    history.record(run(1000, at(0), also={TOTAL: Decimal("0.10")}))
    history.record(run(1010, at(1), also={TOTAL: math.nan, Series(ROWS.metric, "state = 'new'"): 7}))
    verdict = Verdict('DetectAnomalies "RowCount"', "FAIL", "too few", "halt", (ROWS,))
    measured = StoredMetric(ROWS, 400, Expectation(1005, 900, 1100))
    for minutes in (0, 5):
        changes = {"verdicts": [verdict], "measurements": [measured], "passed": False, "score": 0.0}
        history.record(run(None, at(2, minutes), fingerprint="a", **changes))
    return history


def test_without_a_history_nothing_is_created(dqdl, tmp_path):
    assert (dqdl(), json.loads(dqdl("--format", "json"))) == ("", [])
    for words in (["runs", "orders"], ["exclude", 1], ["--file", tmp_path / "other.db"]):
        assert "there is no history at" in dqdl(*words, status=2)
    assert not any(tmp_path.iterdir())


def test_datasets_and_runs_are_listed(dqdl, orders):
    assert dqdl().splitlines()[1] == "orders      4  2025-05-07 06:05:00  failed     0%"
    assert dqdl("runs", "orders", "--limit", 2) == (
        "run  time (UTC)           result  score  rows  baseline\n"
        "  3  2025-05-07 06:00:00  failed     0%    10  included\n"
        "  4  2025-05-07 06:05:00  failed     0%    10  left out, as a retry of run 3\n"
    )
    assert [each["id"] for each in json.loads(dqdl("--format", "json", "runs", "orders"))] == [1, 2, 3, 4]


def test_a_run_is_shown_whole(dqdl, orders):
    assert 'FAIL     DetectAnomalies "RowCount"  too few' in dqdl("show", 3)
    assert "Dataset.*.RowCount    400     1,005  900 to 1,100" in dqdl("show", 3)
    whole = json.loads(dqdl("show", 3, "--format", "json"))
    assert (whole["ruleset"], whole["metrics"][0]["lower"]) == ("Rules = [RowCount > 0]", 900)


def test_a_metric_is_found_by_the_end_of_its_name_with_each_of_its_series(dqdl, orders):
    shown = dqdl("metric", "orders", "rowcount")
    assert "400     1,005  900 to 1,100  FAIL     outside the range, not in the baseline" in shown
    assert "Dataset.*.RowCount  state = 'new'" in shown
    filtered = json.loads(dqdl("metric", "orders", "RowCount", "--qualifier", "new", "--format", "json"))
    assert [each["value"] for each in filtered] == [7]
    assert len(dqdl("metric", "orders").splitlines()) == 4


def test_exports_keep_every_value(dqdl, orders):
    long = Decimal("123456789012345678901234.56")
    orders.record(run(1, at(3), also={TOTAL: long}))
    orders.record(run(1, at(4), also={TOTAL: -(2**70)}))
    as_json = json.loads(dqdl("metric", "orders", "total.Sum", "--format", "json"))
    assert [each["value"] for each in as_json] == [0.1, "NaN", str(long), -(2**70)]
    as_csv = csv.DictReader(dqdl("metric", "orders", "total.Sum", "--format", "csv").splitlines())
    assert [each["value"] for each in as_csv] == ["0.10", "NaN", str(long), str(-(2**70))]


def test_a_sparkline_is_drawn_only_on_a_terminal(dqdl, orders, monkeypatch):
    assert "█" not in dqdl("metric", "orders", "RowCount")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert dqdl("metric", "orders", "RowCount").splitlines()[1] == "██▁▁"


def test_a_sparkline_copes_with_any_values():
    assert sparkline([-1e308, None, math.nan, 1e308, math.inf]) == "▁  █ "
    assert sparkline([3, 3, None]) == "▅▅ "


def test_names_stay_text(dqdl, history):
    history.record(run(1, dataset="=1+1\x1b[2J"))
    assert "=1+1\\x1b[2J" in dqdl()
    assert "\x1b" not in dqdl("show", 1) + dqdl("prune", "--all", "--keep", 0)
    assert dqdl("--format", "csv").splitlines()[1].startswith("'=1+1")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["runs", "order"], 'did you mean "orders"?'),
        (["metric", "orders", "RowCont"], 'did you mean "RowCount"?'),
        (["metric", "orders", "Column.totl.Sum"], 'did you mean "Column.total.Sum"?'),
        (["metric", "orders", "RowCount", "--qualifier", "zzz"], "state = 'new'"),
        (["show", 99], "no run 99"),
        (["prune", "orders", "--yes"], "--older-than AGE, --keep N"),
        (["prune", "order", "--keep", 1], 'did you mean "orders"?'),
    ],
)
def test_a_mistake_is_explained(dqdl, orders, words, message):
    assert message in dqdl(*words, status=2)


def test_exclude_and_include_say_what_went_along(dqdl, orders):
    assert dqdl("exclude", 3) == "excluded run 3\nexcluded run 4, which checked the same files\n"
    assert baseline(orders) == [1010, 1000]
    dqdl("include", 4)
    assert baseline(orders) == [400, 1010, 1000]


def test_prune_deletes_only_when_told_to(dqdl, orders):
    plan = "2 of 4 runs, from 2025-05-05 06:00:00 (run 1) to 2025-05-06 06:00:00 (run 2)\n"
    assert dqdl("prune", "orders", "--keep", 1).startswith(f"orders: would delete {plan}")
    assert len(orders.runs("orders")) == 4
    assert dqdl("prune", "orders", "--keep", 1, "--yes") == f"orders: deleted {plan}"
    assert dqdl("prune", "orders", "--keep", 1, "--yes") == "nothing to prune\n"


def test_prune_by_age_covers_every_dataset_only_with_all(dqdl, orders):
    orders.record(run(1, dataset="other"))
    orders.record(run(1, datetime.now(UTC)))
    dqdl("prune", "orders", "--older-than", "2d", "--yes")
    assert [(each.name, each.runs) for each in orders.datasets()] == [("orders", 1), ("other", 1)]
    dqdl("prune", "--all", "--older-than", "99999w", "--yes")
    dqdl("prune", "--all", "--older-than", "1w", "--yes")
    assert [(each.name, each.runs) for each in orders.datasets()] == [("orders", 1)]


def test_a_warning_is_not_shown_as_a_failure_of_a_run_that_passed(dqdl, history):
    history.record(run(1, verdicts=[Verdict("RowCount > 5", "FAIL", None, "warn", (ROWS,))]))
    assert "WARN     RowCount > 5" in dqdl("show", 1)


def test_a_value_just_outside_its_range_is_not_rounded_into_it(dqdl, history):
    history.record(run(None, measurements=[StoredMetric(TOTAL, 10.0000001, Expectation(9.5, 9, 10))]))
    assert "10.0000001       9.5  9 to 10" in dqdl("metric", "orders", "Sum")
