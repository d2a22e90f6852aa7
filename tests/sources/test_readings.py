"""The types and spellings of text columns."""

from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest

from dqdl.sources import delimited
from dqdl.sources.inference.inferred_columns import SAMPLE_ROWS
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table

MAY = date(2011, 5, 31)
EVENING = datetime(2011, 5, 31, 17, 5)


def table_of(values, beside=None, **options):
    columns = {"v": values} | ({"w": [beside] * len(values)} if beside else {})
    frame = pl.LazyFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return Table("t", frame, frozenset(columns), ReadOptions(**options))


def typed(table):
    return table.typed(["v"]).collect()["v"]


def plain(table):
    table.confirm(["v"])
    return table.frame.select(table.plain("v")).collect().to_series().to_list()


TYPED = [
    (["1", "-20", "+3", "0", None], [1, -20, 3, 0, None]),
    (["1", " 2", "3 "], [1, 2, 3]),
    (["1", " ", "\t "], [1, None, None]),
    (["true", " "], [True, None]),
    (["1", "9223372036854775807", "-9223372036854775808"], [1, 2**63 - 1, -(2**63)]),
    (["1", "9223372036854775808"], [Decimal(1), Decimal(2**63)]),
    (["1234567890123456789", "9999999999999999999"], [Decimal(1234567890123456789), Decimal(10**19 - 1)]),
    (["1", "9007199254740993", "0.5"], [Decimal(1), Decimal(2**53 + 1), Decimal("0.5")]),
    (["0.5", "0.1234567890123456789"], [Decimal("0.5"), Decimal("0.1234567890123456789")]),
    (["0.5", "0.30000000000000004", "1e-05"], [0.5, 0.1 + 0.2, 1e-5]),
    (["1", "1.5", ".5", "2.", "1E+3"], [1.0, 1.5, 0.5, 2.0, 1000.0]),
    (["10", "1,5", "-2,25"], [10.0, 1.5, -2.25]),
    (["1.234", "1.234,5", "2,5"], [1234.0, 1234.5, 2.5]),
    (["1,234", "1,234.5", "2.5"], [1234.0, 1234.5, 2.5]),
    (["12", "1,234,567"], [12, 1234567]),
    (["12", "1.234.567"], [12, 1234567]),
    (["1 234,5", "2\u00a0000", "−3"], [1234.5, 2000.0, -3.0]),
    (["1'234.5", "12,34,567.5"], [1234.5, 1234567.5]),
    (["3.038", "2.032"], [3.038, 2.032]),
    (["true", "FALSE", None], [True, False, None]),
    (["2011-05-31", "2024-02-29", "2011-5-1"], [MAY, date(2024, 2, 29), date(2011, 5, 1)]),
    (["2011/05/31"], [MAY]),
    (["1/2/2022", "5/31/2011"], [date(2022, 1, 2), MAY]),
    (["1/2/2022", "31/5/2011"], [date(2022, 2, 1), MAY]),
    (["1/1/2022", "2/2/2022"], [date(2022, 1, 1), date(2022, 2, 2)]),
    (["01.02.2022", "03.04.2022"], [date(2022, 2, 1), date(2022, 4, 3)]),
    (["31-05-2011"], [MAY]),
    (["5/31/11", "5/31/69"], [MAY, date(1969, 5, 31)]),
    (["31.05.11"], [MAY]),
    (["31-May-11", "31 MAY 2011", "31st May, 2011", "31MAY2011"], [MAY] * 4),
    (["May 31, 2011", "Tuesday, May 31, 2011", "Sept. 1 2011"], [MAY, MAY, date(2011, 9, 1)]),
    (["2011-05-31 17:05:00", "2011-05-31 17:05:00.25"], [EVENING, EVENING.replace(microsecond=250000)]),
    (["2011-05-31T17:05:00Z"], [EVENING]),
    (["2011-05-31", "2011-05-31T17:05"], [datetime(2011, 5, 31), EVENING]),
    (["2011-05-31T19:05:00+02:00", "2011-05-31 13:35:00-0330", "2011-05-31 17:05:00 UTC"], [EVENING] * 3),
    (["2011-05-31 16:35:00-00:30", "2011-05-31 17:05:00.000000000+00"], [EVENING] * 2),
    (["5/31/2011 5:05 PM", "5/31/2011 12:00:00 am"], [EVENING, datetime(2011, 5, 31)]),
    (["31.05.2011 17:05:00"], [EVENING]),
    (["Tue, 31 May 2011 17:05:00 GMT"], [EVENING]),
]

TEXT = [
    ["1", "007"],
    ["1", "n/a"],
    ["1.5", "NaN"],
    ["1.5", "2,5"],
    ["1.5", "1e999"],
    ["1", "1" * 39],
    ["1", "٣"],
    ["1.2.10", "1.2.11"],
    ["true", "yes"],
    ["2011-05-31", "2011-02-30"],
    ["2011-05-31", "1900-02-29"],
    ["2011-05-31", "5/31/2011"],
    ["5/31/2011", "31/5/2011"],
    ["5/31/2011", "5/31/11"],
    ["2011-05-31 10:00:00", "2011-05-31 25:00:00"],
    ["2011-05-31 10:00", "2011-05-31 13:00 PM"],
    ["2011-05-31 10:00", "2011-05-31 10:00:00.123456789"],
    ["31 May 2011", "31 Mud 2011"],
    ["2011-05-31", "7"],
]


@pytest.mark.parametrize("lead", [0, SAMPLE_ROWS], ids=["in the sample", "after it"])
@pytest.mark.parametrize(("values", "expected"), TYPED)
def test_values_are_read_exactly(values, expected, lead):
    found = typed(table_of(values[:1] * lead + values)).to_list()[lead:]
    assert [(type(value), value) for value in found] == [(type(value), value) for value in expected]


@pytest.mark.parametrize("lead", [0, SAMPLE_ROWS], ids=["in the sample", "after it"])
@pytest.mark.parametrize("values", TEXT)
def test_one_odd_value_leaves_the_column_text(values, lead):
    assert typed(table_of(values[:1] * lead + values)).to_list()[lead:] == values


def test_a_column_that_starts_empty_is_typed_by_its_later_values():
    assert typed(table_of([None] * 3000 + ["1", "2.5"])).drop_nulls().to_list() == [1.0, 2.5]


@pytest.mark.parametrize(
    ("values", "standard"),
    [
        (["1,5", "1.234,5", "7", "n/a", "1.5", "1,2,3"], ["1.5", "1234.5", "7"]),
        (["1,234.5", "7", "2.5", "12,34"], ["1234.5", "7", "2.5"]),
        (
            ["5/31/2011", "1/2/2022", "6/30/2011 5:05 PM", "31/5/2011", "2011-05-31", "2/30/2011"],
            ["2011-05-31", "2022-01-02", "2011-06-30 17:05:00"],
        ),
    ],
)
def test_plain_rewrites_the_usual_spelling_and_spoils_the_rest(values, standard):
    found = plain(table_of(values))
    assert found[: len(standard)] == standard
    rest = pl.Series(found[len(standard) :])
    assert rest.null_count() == 0
    assert rest.cast(pl.Float64, strict=False).count() == rest.str.to_date("%Y-%m-%d", strict=False).count() == 0


@pytest.mark.parametrize(
    ("values", "context", "option", "settled"),
    [
        (["03/04/2021"], {}, {"date_order": "dmy"}, date(2021, 4, 3)),
        (["03/04/21"], {}, {"date_order": "mdy"}, date(2021, 3, 4)),
        (["21-04-13"], {}, {"date_order": "ymd"}, date(2021, 4, 13)),
        (["1,234"], {"separator": ","}, {"decimal_comma": False}, 1234),
        (["1,234"], {"separator": ";", "beside": "1.5"}, {"decimal_comma": True}, 1.234),
        (["1.234"], {"separator": ";", "beside": "1,5"}, {"decimal_comma": True}, 1234),
        (["1.200", "950"], {"separator": ";"}, {"decimal_comma": True}, 1200),
        (["3.038", "2.032", "1,5"], {"separator": ","}, {"decimal_comma": True}, 3038),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(values, context, option, settled):
    table = table_of(values, **context)
    [name] = option
    assert table.dtype("v") == pl.String
    assert all(part in table.ambiguity("v") for part in ("row 1", f"--{name.replace('_', '-')}", f"{name}="))
    assert values[0] not in table.ambiguity("v")
    assert typed(table_of(values, **context, **option))[0] == settled


@pytest.mark.parametrize(
    ("values", "context", "expected"),
    [
        (["1,234"], {"separator": ";"}, 1.234),
        (["1,234"], {"separator": "\t", "beside": "1,5"}, 1.234),
        (["1,234"], {"separator": ",", "beside": "1.5"}, 1234),
        (["1,234", "950"], {"separator": ","}, 1234),
        (["1.234", "950"], {"separator": ";", "beside": "1,5"}, 1234),
        (["1.234"], {"separator": ",", "beside": "1,5"}, 1.234),
        (["1.234", "950"], {"separator": ";", "beside": "1.5"}, 1.234),
        (["1.234", "950"], {"separator": "\t"}, 1.234),
    ],
)
def test_the_rest_of_the_file_settles_three_digits_after_a_mark(values, context, expected):
    assert typed(table_of(values, **context))[0] == expected


def test_an_ambiguity_in_a_file_names_the_line(tmp_path):
    (tmp_path / "a").write_text("Sowing\nid,sown\n1,01/01/2021\n2,05/06/2021\n")
    assert "line 4" in delimited.read(tmp_path / "a", "a", ReadOptions()).ambiguity("sown")


def test_late_values_raise_and_settle_an_ambiguity():
    raised = table_of(["1/1/2021"] * 2000 + ["1/2/2021"])
    assert raised.confirm(["v"])
    assert "row 2,001" in raised.ambiguity("v")
    settled = table_of(["n/a"] + ["1/2/2021"] * 2000 + ["13/2/2021"])
    assert plain(settled)[1] == "2021-02-01"


def test_late_strays_do_not_outvote_the_usual_spelling():
    assert plain(table_of(["1,5"] * 5000 + ["2.5"] * 2000))[0] == "1.5"


def counting_passes(table):
    """The same table, and a list that gains the size of each batch that is scanned."""
    seen = []
    frame = table.frame.map_batches(lambda batch: seen.append(batch.height) or batch, streamable=True)
    return Table("t", frame, table.text_columns), seen


def test_confirming_takes_one_pass_and_is_remembered():
    table, seen = counting_passes(table_of(["1"] * 5000 + ["1.5"], beside="2011-05-31"))
    assert table.dtype("v") == pl.Int64
    seen.clear()
    assert table.confirm(["v", "w"])
    assert not table.confirm(["v", "w"])
    assert (table.dtype("v"), table.dtype("w"), sum(seen)) == (pl.Float64, pl.Date, 5001)


@pytest.mark.parametrize("values", [["1"] * 5, ["fig"] * 5000, ["007"] * 5000])
def test_a_sample_that_proves_the_type_spares_the_pass(values):
    table, seen = counting_passes(table_of(values))
    table.dtype("v")
    seen.clear()
    assert (table.confirm(["v"]), table.violation("v"), seen) == (False, None, [])


def test_a_caller_can_check_the_presumption_in_its_own_scan():
    clean, odd = table_of(["1", None] * 2000), table_of(["1"] * 2000 + ["x"])
    assert [each.frame.select(each.violation("v").sum()).collect().item() for each in (clean, odd)] == [0, 1]
    clean.mark_confirmed(["v"])
    assert clean.violation("v") is None
