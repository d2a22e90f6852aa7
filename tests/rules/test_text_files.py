"""Rules on a file that holds only text."""

from decimal import Decimal

import polars as pl
import pytest

from tests.helpers import judge, outcomes, passing, write


def test_a_ledger_that_balances_sums_to_zero(tmp_path):
    ledger = write(tmp_path, "t.csv", "id,amount\n1,0.1\n2,0.2\n3,-0.3\n")
    assert outcomes(ledger, 'Sum "amount" = 0') == ["PASS"]


def test_long_numbers_beside_a_stray_stay_exact():
    data = {"n": ["9007199254740993", "9007199254740992", "n/a"]}
    assert passing(data, 'ColumnValues "n" > 9007199254740992') == [True, False, False]
    assert passing(data, 'ColumnValues "n" != 9007199254740992') == [True, False, False]


def test_a_stray_is_named_but_not_in_the_message():
    rule = judge({"n": ["1", "n/a", "n/a"]}, 'Mean "n" > 0')
    assert (rule.outcome, rule.values) == ("ERROR", (("n/a", 2),))
    assert "n/a" not in rule.message


def test_a_stray_outside_the_filter_does_no_harm():
    assert outcomes({"n": ["1", "n/a"], "g": [1, 2]}, 'Mean "n" = 1 where "g = 1"') == ["PASS"]


def test_a_late_decimal_changes_the_presumed_type(tmp_path):
    path = write(tmp_path, "t.csv", "id,n\n" + "1,1\n" * 300_000 + "2,1.5\n")
    assert outcomes(path, 'ColumnValues "n" <= 1', 'Sum "n" = 300001.5', 'DistinctValuesCount "n" = 2') == [
        "FAIL",
        "PASS",
        "PASS",
    ]


def test_a_stray_key_fails_only_its_own_row(tmp_path):
    orders = write(tmp_path, "orders.csv", "id,shop\n1,7\n2,n/a\n3,7.5\n4,8\n")
    rule = 'ReferentialIntegrity "shop" "shops.id" = 1'
    assert passing(orders, rule, references={"shops": pl.DataFrame({"id": [7, 8]})}) == [
        True,
        False,
        False,
        True,
    ]


def test_between_two_files_leading_zeros_count(tmp_path):
    orders, zips = write(tmp_path, "a.csv", "id,zip\n1,501\n2,10001\n"), write(tmp_path, "b.csv", "zip\n00501\n10001\n")
    assert passing(orders, 'ReferentialIntegrity "zip" "z.zip" = 1', references={"z": zips}) == [False, True]


def test_unreadable_text_does_not_match_a_null():
    theirs = pl.DataFrame({"id": [1, 2, 3], "n": [None, None, 5]})
    ours = {"id": [1, 2, 3], "n": ["x", None, "5.0"]}
    assert passing(ours, 'DatasetMatch "r" "id" = 1', references={"r": theirs}) == [False, True, True]


def test_dates_without_times_compare_by_day_beside_those_with():
    data = {"at": ["2024-06-01", "2024-06-01 08:00:00", "2024-06-01 12:00:00", "soon"]}
    assert passing(data, 'ColumnValues "at" >= "2024-06-01 11:00:00"') == [True, False, True, False]
    assert passing(data, 'ColumnValues "at" != "2024-01-01"') == [True, True, True, False]


def test_times_of_day_in_a_list_are_text():
    assert passing({"slot": ["09:00", "09:30"]}, 'ColumnValues "slot" in ["09:00", "17:00"]') == [True, False]


def test_a_type_that_sql_overturns_is_overturned_for_every_rule(tmp_path):
    path = write(tmp_path, "t.csv", "id,n\n" + "1,1\n" * 5000 + "2,1.5\n")
    assert outcomes(path, 'ColumnValues "n" <= 1', 'RowCount = 1 where "n > 1.2"') == ["FAIL", "PASS"]


def test_a_late_key_in_a_reference_changes_its_presumed_type(tmp_path):
    shops = write(tmp_path, "shops.csv", "id,town\n" + "1,a\n" * 5000 + "2.5,b\n")
    rule = 'ReferentialIntegrity "shop" "shops.id" = 1'
    assert passing({"shop": [1.0, 2.5, 2.0]}, rule, references={"shops": shops}) == [True, True, False]


def test_truth_values_as_a_spreadsheet_saves_them(tmp_path):
    assert passing(write(tmp_path, "t.csv", "id,ok\n1,TRUE\n2,FALSE\n"), 'ColumnValues "ok" != "true"') == [False, True]


def test_numbers_are_not_dates(tmp_path):
    rule = judge(write(tmp_path, "t.csv", "id,day\n1,45000\n"), 'ColumnValues "day" > "2020-01-01"')
    assert (rule.outcome, rule.message) == ("ERROR", 'column "day" holds bigint values, and the rule needs dates')


def test_a_late_stray_in_a_column_that_sql_reads_too(tmp_path):
    path = write(tmp_path, "t.csv", "v\n" + "2\n" * 2000 + "n/a\n")
    assert outcomes(path, 'Sum "v" > 0', 'RowCount = 2000 where "v > 1"') == ["ERROR", "PASS"]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([2**53 + 1, 2**53], [float(2**53)], [False, True]),
        ([Decimal("0.1"), Decimal("16777217")], pl.Series([0.1, 16777216], dtype=pl.Float32), [True, False]),
        ("501\n7", ["00501", "7"], [False, True]),
        ("00501\n7", [501], [True, False]),
        ("501\n1.5", "00501\n1.50", [False, True]),
        ("TRUE\nFALSE", "TRUE\nUNKNOWN", [True, False]),
        ("5/31/2011\n6/13/2011", ["5/31/2011"], [True, False]),
        ("5/31/2011\n6/13/2011\nsoon", "2011-05-31", [True, False, False]),
    ],
)
def test_keys_of_different_types(tmp_path, ours, theirs, expected):
    def table(name, values):
        return write(tmp_path, name, f"k\n{values}\n") if isinstance(values, str) else pl.DataFrame({"k": values})

    references = {"r": table("b.csv", theirs)}
    assert passing(table("a.csv", ours), 'ReferentialIntegrity "k" "r.k" = 1', references=references) == expected


def test_ignore_case_reaches_a_regex():
    assert passing({"s": ["N/A", "x"]}, 'ColumnValues "s" not matches "n/a" with ignoreCase = "true"') == [False, True]
