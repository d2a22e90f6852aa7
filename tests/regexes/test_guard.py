import hashlib
import threading

import polars as pl
import pytest

from dqdl.errors import RuleError
from dqdl.regexes import columns, guard, search

EXPONENTIAL = r"(?=a)((a|aa)+)+\1b"
ENDLESS = "a" * 60 + "!b secret"


@pytest.fixture(autouse=True)
def short_limits(monkeypatch):
    monkeypatch.setattr(guard, "SECONDS_FOR_ONE_VALUE", 0.2)
    monkeypatch.setattr(guard, "RESERVE_SECONDS", 0.2)


def matching(pattern):
    return columns.matches(pl.col("text"), pattern, whole=False)


def count(expr, values):
    return pl.LazyFrame({"text": values}).select(expr.sum()).collect(engine="streaming").item()


def test_one_endless_value_is_stopped_and_not_shown():
    with pytest.raises(RuleError, match="too long on one value") as raised:
        count(matching(EXPONENTIAL), [ENDLESS])
    assert "secret" not in str(raised.value)
    assert raised.value.values == ()


def test_an_expression_that_ran_away_fails_from_then_on_and_a_new_one_does_not():
    expr = matching(EXPONENTIAL)
    for values in ([ENDLESS], ["aab"]):
        with pytest.raises(RuleError, match="was stopped"):
            count(expr, values)
    assert count(matching(EXPONENTIAL), ["aab"]) == 1


def test_many_slowish_values_are_stopped():
    with pytest.raises(RuleError, match="too slow on many values"):
        count(matching(EXPONENTIAL), [f"{'a' * 11}!b{number}" for number in range(100_000)])


def test_a_big_honest_table_outlasts_the_reserve_while_other_threads_are_busy(monkeypatch):
    monkeypatch.setattr(guard, "RESERVE_SECONDS", 0.02)
    done = threading.Event()

    def keep_busy():
        while not done.is_set():
            hashlib.sha256(bytes(1_000_000))

    thread = threading.Thread(target=keep_busy)
    thread.start()
    try:
        assert count(matching(r"(?=.*\d)[a-z]"), [f"a{number}" for number in range(100_000)]) == 100_000
    finally:
        done.set()
        thread.join()


def test_search_is_guarded_and_recovers():
    with pytest.raises(RuleError, match="was stopped"):
        search(EXPONENTIAL, ENDLESS)
    assert search(EXPONENTIAL, "aab")
