import math

import polars as pl
import pytest

from tests.explanations.cases import explain, failing, flights, wheres
from tests.helpers import run

BEFORE, NOW = flights(seed=1), flights(seed=2)
UA, DL = pl.col("carrier") == "UA", pl.col("carrier") == "DL"
TOO_FEW = "RowCount > 1000000"


def scaled(segment, factor):
    return NOW.with_columns(fare=pl.when(segment).then(pl.col("fare") * factor).otherwise("fare"))


def test_lost_rows_are_traced_and_counted():
    (segment,) = explain(NOW.filter(~UA), TOO_FEW, BEFORE).segments
    assert (segment.where, segment.before, segment.now, segment.rows) == (
        "carrier = 'UA'",
        BEFORE.filter(UA).height,
        0,
        0,
    )
    assert segment.share == pytest.approx(segment.before / NOW.filter(UA).height)


def test_doubled_rows_are_traced():
    assert wheres(explain(pl.concat([NOW, NOW.filter(UA)]), "RowCount < 2100", BEFORE)) == ["carrier = 'UA'"]


@pytest.mark.parametrize("rule", ['Sum "fare" < 0', 'Mean "fare" < 0', '(RowCount > 0) and (Mean "fare" < 0)'])
def test_a_changed_unit_is_traced(rule):
    found = explain(scaled(UA, 100), rule, BEFORE)
    assert wheres(found) == ["carrier = 'UA'"]
    assert found.segments[0].share == pytest.approx(1, abs=0.01)


def test_a_few_huge_values_are_traced():
    data = scaled(UA & (pl.int_range(pl.len()) % 25 == 0), 1e5)
    assert wheres(explain(data, 'Sum "fare" < 0', BEFORE)) == ["carrier = 'UA'"]


def test_a_segment_that_was_always_null_did_not_move_completeness():
    found = explain(failing(NOW, UA | DL), 'Completeness "checked" > 0.7', failing(BEFORE, DL))
    (segment,) = found.segments
    assert (segment.where, segment.before, segment.now) == ("carrier = 'UA'", 1, 0)
    assert segment.failed == segment.rows == NOW.filter(UA).height


def test_an_even_change_has_no_segment():
    assert explain(NOW.head(1_200), TOO_FEW, BEFORE).pattern == "even"
    assert explain(scaled(pl.lit(True), 10), 'Mean "fare" < 0', BEFORE).pattern == "even"
    assert explain(NOW, TOO_FEW, BEFORE).pattern == "unchanged"
    assert explain(NOW.clear(), TOO_FEW, BEFORE).pattern == "even"


def test_a_day_or_an_id_that_differs_anyway_explains_nothing():
    def on(frame, day):
        return frame.with_columns(day=pl.date(2025, 3, day), id=pl.int_range(pl.len()) + day * 10_000)

    assert wheres(explain(on(NOW, 2).filter(~UA), TOO_FEW, on(BEFORE, 1))) == ["carrier = 'UA'"]


def test_several_deliveries_count_as_their_mean():
    (found,) = run(NOW.filter(~UA), TOO_FEW).explain_against([BEFORE, flights(2_200, 3)])
    assert (wheres(found), found.whole.before) == (["carrier = 'UA'"], 2_100)


def test_the_earlier_data_may_be_a_file_with_other_columns(tmp_path):
    BEFORE.drop("origin").with_columns(gate=pl.format("G{}", "gate"), extra=1).write_csv(
        path := tmp_path / "before.csv"
    )
    assert wheres(explain(NOW.filter(~UA), f'{TOO_FEW} where "fare > 0"', path)) == ["(fare > 0) and carrier = 'UA'"]


def test_what_cannot_be_compared_says_why():
    assert 'no column "fare"' in explain(NOW, 'Mean "fare" < 0', BEFORE.drop("fare")).note
    assert "finite" in explain(scaled(UA, math.nan), 'Mean "fare" < 0', BEFORE).note
    found = explain(failing(NOW, UA), 'Completeness "checked" > 0.9', BEFORE)
    assert (wheres(found), bool(found.note)) == (["carrier = 'UA'"], True)


def test_a_column_that_fails_alike_or_is_new_does_not_hide_the_cause():
    data = failing(NOW, UA, 0.7).with_columns(other="checked")
    for rules in (['Completeness "other" > 0.9', 'IsComplete "checked"'], ['Completeness "other" > 0.9']):
        found = run(data, *rules).explain(against=BEFORE.with_columns(other=1))[0]
        assert (found.metric, wheres(found)) == ("Completeness", ["carrier = 'UA'"])


def test_a_segment_that_only_overlaps_the_cause_is_not_blamed():
    row = pl.int_range(3000)
    before = pl.select(c=(row % 4).cast(pl.String).replace({"0": "A"}), y=row % 5, name=pl.lit("n"))
    now = before.filter(pl.col("c") != "A").with_columns(name=pl.when(pl.col("y") != 2).then("name"))
    assert wheres(explain(now, TOO_FEW, before)) == ["c = 'A'"]


@pytest.mark.parametrize(("before", "cause"), [(pl.DataFrame({"zz": [1]}), "in common"), (BEFORE.clear(), "no rows")])
def test_tables_that_cannot_be_compared_are_not_called_even(before, cause):
    said = str(explain(NOW, TOO_FEW, before))
    assert (cause in said, "evenly" in said) == (True, False)


@pytest.mark.parametrize(("rule", "value"), [('Completeness "v" > 0.9', None), ('Mean "v" < 2', 5.0)])
def test_a_segment_that_has_all_of_todays_rows_is_not_blamed(rule, value):
    earlier = pl.DataFrame({"customer": range(1000), "v": 1.0})
    today = pl.DataFrame({"customer": [800 + at // 5 for at in range(1000)], "v": [1.0, value] * 500})
    (found,) = run(today, rule).explain_against([earlier] * 3)
    assert (found.pattern, list(found.segments)) == ("even", [])
