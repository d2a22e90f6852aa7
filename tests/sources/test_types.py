"""A column's type and odd values, declared types, and the spellings of a folder's files."""

import random
from datetime import date, time
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dqdl
from dqdl.sources.declared_types import converted
from dqdl.sources.inference.inferred_columns import SAMPLE_ROWS
from dqdl_cli.main import main
from tests.helpers import outcomes
from tests.sources.helpers import refusal, values, write
from tests.sources.test_readings import table_of

MAY = date(2021, 5, 31)


def odd_ones(table):
    table.confirm(["v"])
    return table.frame.filter(table.is_odd("v")).collect()["v"].to_list()


@pytest.mark.parametrize("lead", [0, SAMPLE_ROWS], ids=["in the sample", "after it"])
@pytest.mark.parametrize(
    ("texts", "dtype", "odd"),
    [
        (["1", "n/a", "2.5"], pl.Float64, ["n/a"]),
        (["1", "n/a", "n/a", "?", "NULL"], pl.Int64, ["n/a", "n/a", "?", "NULL"]),
        (["1", "2", "oops", "oops", "oops"], pl.Int64, ["oops"] * 3),
        (["0.5", "NaN", "2", "inf"], pl.Float64, ["NaN", "inf"]),
        (["8", "9", "10", "012"], pl.Int64, ["012"]),
        (["123456789012", "1.23457E+11", "7"], pl.Int64, ["1.23457E+11"]),
        (["12", "12E3", "7"], pl.Int64, ["12E3"]),
        (["12", "1e-05", "12E3"], pl.Float64, []),
        (["1", "2", "7" * 50], pl.Int64, ["7" * 50]),
        (["1,5", "2,5", "n/a", "3.5"], pl.Float64, ["n/a", "3.5"]),
        (["2021-05-31", "2021-06-01", "5/31/2021 10:00"], pl.Date, ["5/31/2021 10:00"]),
        (["5/31/2021", "6/1/2021", "5/31/21"], pl.Date, ["5/31/21"]),
        (["true", "FALSE", "nope"], pl.Boolean, ["nope"]),
        (["10001", "00501", "n/a"], pl.String, []),
        (["15550102", "+15550100"], pl.String, []),
        (["-3", "+15550100"], pl.Int64, []),
        (["fig", "pear", "7"], pl.String, []),
    ],
)
def test_a_column_has_a_type_and_its_odd_values(texts, dtype, odd, lead):
    table = table_of(texts[:1] * lead + texts)
    assert (odd_ones(table), table.usual_type("v")) == (odd, dtype)
    assert table.typed().collect()["v"].null_count() == 0


@pytest.mark.parametrize("lead", [None, "n/a", " "])
def test_late_values_decide_where_the_first_rows_say_nothing(lead):
    table = table_of([lead] * 2500 + ["oops", *map(str, range(50)), *(f"word {n}" for n in range(99)), "0.5"])
    assert (len(odd_ones(table)), table.usual_type("v")) == (100 + 2500 * (lead == "n/a"), pl.Float64)


@pytest.mark.parametrize("rows", [3, 3000])
@pytest.mark.parametrize(("value", "outcome"), [("2.5", "FAIL"), ("2021-05-31", "FAIL"), ("fig", "PASS")])
def test_spaces_are_null_among_numbers_or_dates(tmp_path, rows, value, outcome):
    path = write(tmp_path / "t.csv", "id|v|w\n" + f"1|{value}|x\n" * rows + "2|   |x\n")
    assert outcomes(path, 'IsComplete "v"', 'RowCount = 0 where "v is null"') == [outcome] * 2


def test_types_settle_columns(tmp_path):
    path = write(tmp_path / "t.csv", "zip,total,day,n\n10001,1.10,2021-05-31,007\n")
    types = {"ZIP": "string", "total": "decimal(5, 2)", "day": "varchar(10)", "n": "int"}
    assert values(path, types=types) == {"zip": ["10001"], "total": [Decimal("1.10")], "day": ["2021-05-31"], "n": [7]}
    assert values(pl.DataFrame({"n": ["1"]}), types={"n": "bigint"}) == {"n": [1]}


@pytest.mark.parametrize(
    ("types", "words"),
    [({"zap": "int"}, 'no column "zap"'), ({"zip": "strng"}, 'did you mean "string"'), (["zip"], "must map")],
)
def test_a_mistake_in_types_is_named(tmp_path, types, words):
    assert words in refusal(write(tmp_path / "t.csv", "zip\n1\n"), types=types)


def test_the_flag_settles_a_column_of_the_data_or_of_a_reference(tmp_path):
    path = str(write(tmp_path / "t.csv", "id,version\n1,1.1\n2,1.10\n"))
    rules = 'Rules = [IsUnique "version", CustomSql "select count(distinct version) from r" = 2]'
    command = ["check", path, "--rules", str(write(tmp_path / "r.dqdl", rules)), "--ref", f"r={path}"]
    ours, theirs = ["--type", "version=string"], ["--ref-option", "r.type=version=string"]
    assert [main([*command, *flags]) for flags in (ours, theirs, ours + theirs, ["--type", "version"])] == [1, 1, 0, 2]


def test_a_time_keeps_its_fraction_as_text():
    table = dqdl.read(pl.DataFrame({"at": [time(20, 39, 23, 132357)]}))
    assert table.frame.select(converted(table, "at", pl.String())).collect().item() == "20:39:23.132357"


def folder_of(tmp_path, *texts):
    for place, text in enumerate(texts):
        write(tmp_path / "in" / f"{place:03}.csv", text)
    return tmp_path / "in"


def file_of(separator, *rows):
    return f"id{separator}v\n" + "".join(f"{place}{separator}{value}\n" for place, value in enumerate(rows))


FILES = {
    "numbers": [
        file_of(";", "1,5", "2,75"),
        file_of(";", "1.234,5", "1.200"),
        file_of(";", "2.5", "3.125"),
        file_of(",", "1.250", "2.125"),
        file_of(",", '"1,234.5"', '"1,200"'),
        file_of("\t", "1,25", "7"),
        file_of("|", "3", "4"),
        file_of(";", *["1"] * SAMPLE_ROWS, "1,125", "0,5"),
    ],
    "dates": [
        file_of(",", "5/31/2021", "3/4/2021"),
        file_of(",", "31/5/2021", "3/4/2021"),
        file_of(";", "03.04.2021"),
        file_of(",", "2021-05-31"),
        file_of(",", "31 May 2021"),
        file_of(",", *["3/4/2021"] * SAMPLE_ROWS, "13/4/2021"),
    ],
}


@pytest.mark.parametrize("kind", FILES)
@settings(max_examples=25)
@given(data=st.data())
def test_a_file_has_the_same_values_alone_and_in_a_folder(tmp_path_factory, kind, data):
    texts = data.draw(st.lists(st.sampled_from(FILES[kind]), min_size=2, max_size=4))
    folder = folder_of(tmp_path_factory.mktemp("spellings"), *texts)
    assert values(folder)["v"] == [value for file in sorted(folder.iterdir()) for value in values(file)["v"]]


NUMBERS = [["1.5", "2.25"], ["1.250", "2.125"], ["1,200", "950"], ["1,200.50", "3.5"], ["4", "5"], ["1,200", "2,500"]]
SWAPPED_MARKS = str.maketrans(".,", ",.")


def two_columns(separator, *rows):
    quoted = ([f'"{each}"' if separator in each else each for each in row] for row in [("v", "w"), *rows])
    return "".join(separator.join(row) + "\n" for row in quoted)


def require_same_as_alone(folder, names):
    """Only a file with no sign of its own may differ: then the column is ambiguous, or a note says what was done."""
    table, start = dqdl.read(folder), 0
    whole = table.typed().collect()
    for file in sorted(folder.iterdir()):
        alone = dqdl.read(file).typed().collect()
        for name in (name for name in names if alone[name].dtype != pl.String):
            found = whole[name].slice(start, alone.height).to_list()
            if cause := table.ambiguity(name):
                assert is_unsettled(folder / cause.partition(" does not show")[0].rpartition("/")[2], name), cause
            elif found != alone[name].to_list():
                assert is_unsettled(file, name), file.read_text()
                assert any("marks thousands" in note and f'"{name}"' in note for note in table.notes)
        start += alone.height


def is_unsettled(file, name):
    table = dqdl.read(file)
    table.confirm(table.columns)
    proofs = [found for each in table.columns if (found := table.reading(each).format) and found.is_proven]
    return bool(table.ambiguity(name)) or (table.options.separator != "," and not proofs)


@pytest.mark.parametrize("seed", range(120))
def test_a_file_that_settles_its_numbers_has_them_in_any_folder(tmp_path, seed):
    draw, texts = random.Random(seed), []
    for _ in range(draw.choice([2, 2, 3])):
        marks = draw.choice([{}, SWAPPED_MARKS])
        columns = ([each.translate(marks) for each in draw.choice(NUMBERS)] for _ in "vw")
        texts.append(two_columns(draw.choice(",;;\t"), *zip(*columns, strict=True)))
    require_same_as_alone(folder_of(tmp_path, *texts), "vw")


GERMAN = [("1.200", "1,5"), ("950", "2,25")]
WHOLE = [("7", "7")]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([two_columns(";", *GERMAN), two_columns(",", ("1.5", "1.5"))], [1200, 950, 1.5]),
        ([two_columns(";", *GERMAN), two_columns(";", ("1.5", "1.5"))], [1200, 950, 1.5]),
        ([two_columns(";", *GERMAN), two_columns(",", ("1.250", "4"))], [1200, 950, 1.25]),
        ([two_columns(";", ("4", "1.200,50")), two_columns(",", ("1.250", "4"))], [4, 1.25]),
        ([two_columns(";", ("4", "1.200,50")), two_columns(";", ("1.250", "0.5"))], [4, 1.25]),
        ([two_columns(";", ("1,250", "1,5")), two_columns(";", *GERMAN)], [1.25, 1200, 950]),
        ([two_columns(";", *WHOLE * SAMPLE_ROWS), two_columns(";", *GERMAN)], [1200, 950]),
        (
            [
                two_columns(",", *WHOLE * SAMPLE_ROWS, ("1.5", "1")),
                two_columns(";", *[("7", "0,5")] * SAMPLE_ROWS, *GERMAN),
            ],
            [1200, 950],
        ),
        ([two_columns(";", ("1.5", "1"))] * 49 + [two_columns(";", *WHOLE * 500, *GERMAN)], [1200, 950]),
    ],
)
def test_the_separator_and_the_other_columns_speak_for_their_own_file(tmp_path, texts, expected):
    assert values(folder_of(tmp_path, *texts))["v"][-len(expected) :] == expected


@pytest.mark.parametrize(
    "texts",
    [
        [two_columns(";", ("4", "1.200,50")), two_columns(";", ("1.250", "4"), ("2.125", "5"))],
        [file_of(",", "1.5"), file_of(";", "1.200", "950")],
        [file_of(",", "4"), file_of(";", "1.200", "950")],
        [file_of("\t", "2,5"), file_of("\t", "3.038", "2.111", "1,5")],
    ],
)
def test_a_loose_likeness_to_other_files_settles_no_mark(tmp_path, texts):
    assert "001.csv" in dqdl.read(folder_of(tmp_path, *texts)).ambiguity("v")


def test_a_note_tells_where_other_files_turn_a_fraction_into_thousands(tmp_path):
    folder = folder_of(tmp_path, file_of(";", "1.234,50"), file_of(";", "1.200"))
    assert values(folder)["v"] == [1234.5, 1200]
    assert 'a point marks thousands in some files, and is read so in the rest: "v"' in dqdl.read(folder).notes


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([file_of(";", "1.234,50"), file_of(";", "1.200", "950")], [1234.5, 1200, 950]),
        ([file_of(",", "5/31/2021"), file_of(",", "3/4/2021")], [MAY, date(2021, 3, 4)]),
        ([file_of(";", "1,5")] * 70 + [file_of(",", "1.250")], [1.5] * 70 + [1.25]),
    ],
)
def test_a_file_that_proves_nothing_follows_its_like(tmp_path, texts, expected):
    assert values(folder_of(tmp_path, *texts))["v"] == expected


@pytest.mark.parametrize(
    ("texts", "option"),
    [
        ([file_of(";", "1,5"), file_of(";", "1.250", "2.125")], "--decimal-comma"),
        ([file_of(",", "5/31/2021"), file_of(",", "3/4/2021"), file_of(",", "31/5/2021")], "--date-order"),
    ],
)
def test_where_its_like_do_not_settle_it_the_file_and_the_option_are_named(tmp_path, texts, option):
    ambiguity = dqdl.read(folder_of(tmp_path, *texts)).ambiguity("v")
    assert "001.csv" in ambiguity
    assert option in ambiguity


def test_files_in_one_spelling_and_free_text_keep_their_characters(tmp_path):
    folder = folder_of(tmp_path, "v;note\n1,50;fig\n2;1,5\n3;pear\n", "v;note\n2,50;2.5\n4;plum\n")
    assert dqdl.read(folder).frame.collect().rows()[::3] == [("1,50", "fig"), ("2,50", "2.5")]
    assert values(folder)["note"][1] == "1,5"


MIXED = [
    "v,d\n1.10,2025-03-13\n1.1,2025-03-14\n",
    "v;d\n1.200,5;03/15/2025\nn/a;03/04/2025\n",
]


@pytest.mark.parametrize("copies", [1, 35])
def test_a_declared_string_has_the_characters_of_each_file(tmp_path, copies):
    table = dqdl.read(folder_of(tmp_path, *MIXED * copies), types={"v": "string"})
    days = [date(2025, 3, day) for day in (13, 14, 15, 4)]
    assert values(table) == {"v": ["1.10", "1.1", "1.200,5", "n/a"] * copies, "d": days * copies}
    assert table.parts[1].scan().collect().rows() == [("1.200,5", "2025-03-15"), ("n/a", "2025-03-04")]
    assert [note[-5:] for note in table.notes if "standard spelling" in note] == [': "d"']
    both = dqdl.read(table, types={"d": "string"})
    assert both.frame.collect().row(2) == ("1.200,5", "03/15/2025")
    assert not any("standard spelling" in note for note in both.notes)
    assert outcomes(both, 'ColumnValues "v" != "1.200,5"', 'ColumnDataType "d" = "DATE"') == ["FAIL", "FAIL"]


def test_a_declared_string_in_several_spellings_is_not_read_as_numbers(tmp_path):
    texts = [two_columns(";", *GERMAN), two_columns(",", ("1.5", "1.5"))]
    table = dqdl.read(folder_of(tmp_path, *texts), types={"v": "string"})
    assert outcomes(table, 'ColumnValues "v" < 1000', 'RowCount = 0 where "v > 1000"') == ["ERROR", "ERROR"]
    assert values(table, types={"v": "double"})["v"] == [1200, 950, 1.5]


def test_a_declared_string_stays_ambiguous_as_numbers(tmp_path):
    folder = folder_of(tmp_path, file_of(",", "1.5"), file_of(";", "1.200", "950"))
    assert outcomes(dqdl.read(folder, types={"v": "string"}), 'ColumnValues "v" < 1000') == ["ERROR"]


@pytest.mark.parametrize(
    "rule",
    [
        'ColumnDataType "d" = "DATE"',
        'ColumnDataType "d" = "TIMESTAMP"',
        'ColumnValues "d" matches "[0-9-]+"',
        'ColumnValues "v" not in ["1.200,5"]',
        'ColumnLength "v" < 7',
    ],
)
def test_a_rule_on_characters_does_not_judge_a_converted_column(tmp_path, rule):
    folder = folder_of(tmp_path, *MIXED)
    assert outcomes(folder / "001.csv", rule) == ["FAIL"]
    (result,) = dqdl.evaluate(folder, f"Rules = [{rule}]").rules
    assert (result.outcome, "different ways" in result.message, "=string" in result.message) == ("ERROR", True, True)


def test_other_rules_judge_a_converted_column(tmp_path):
    rules = ['ColumnValues "v" != "n/a"', 'ColumnDataType "v" = "DOUBLE"', 'IsComplete "d"', 'IsUnique "d"']
    rules.append('ColumnValues "d" >= "2025-03-04"')
    assert outcomes(folder_of(tmp_path, *MIXED), *rules) == ["FAIL", "FAIL", "PASS", "PASS", "PASS"]


def test_the_rules_recommended_for_files_that_differ_pass_them(tmp_path, capsys):
    def rows(day, mark):
        return [(day.format(13 + n % 15), "n/a" if n % 40 == 0 else f"{n % 3}{mark}5") for n in range(200)]

    folder = folder_of(tmp_path, two_columns(",", *rows("2025-03-{}", ".")), two_columns(";", *rows("3/{}/2025", ",")))
    assert main(["recommend-rules", str(folder)]) == 0
    assert {rule.outcome for rule in dqdl.evaluate(folder, capsys.readouterr().out).rules} == {"PASS"}


def test_names_that_differ_in_case_between_files_are_one_column(tmp_path):
    write(tmp_path / "a.jsonl", '{"userId": 1, "a": 1, "A": 2}\n')
    write(tmp_path / "b.jsonl", '{"userid": 1, "a": 3}\n')
    assert values(tmp_path) == {"userId": [1, 1], "a": [1, 3], "A": [2, None]}
    assert outcomes(tmp_path, 'IsUnique "userid"') == ["FAIL"]


def test_many_files_with_a_column_each_are_stored_without_the_others(tmp_path, monkeypatch):
    folder = folder_of(tmp_path, *(f"id,x{n}\n{n},1\n" for n in range(300)))
    widths, sink = [], pl.LazyFrame.sink_ipc
    monkeypatch.setattr(
        pl.LazyFrame, "sink_ipc", lambda rows, *a, **k: (widths.append(len(rows.collect_schema())), sink(rows, *a, **k))
    )
    found = values(folder)
    assert (found["id"], found["x299"], len(found)) == (list(range(300)), [None] * 299 + [1], 301)
    assert 0 < max(widths) < 100
