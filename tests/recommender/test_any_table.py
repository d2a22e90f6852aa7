"""Whatever the table, its ruleset passes on it and draws no complaint from lint."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dqdl
import recommender
from dqdl.lint import lint
from dqdl.syntax.formatter import format_text
from tests.recommender.tables import outcome

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

AWKWARD_TEXT = ["", " ", "N/A", "a'b", 'a"b', "a\\", "\n", "12:30", "2024-01-01", "1.5", "007", "é", "{}", "$x", "a.b"]
ODD_NAMES = [
    "a",
    "A",
    "a b",
    "a.b",
    "*",
    "^a$",
    "`",
    "select",
    "2024-01-01",
    'a"',
    "a\\",
    "",
    "é",
    "a\nb",
    "id",
    "year",
]
VALUES = [
    (pl.Int64, st.integers(-(2**63), 2**63 - 1) | st.integers(-3, 12) | st.just(-999)),
    (pl.UInt8, st.integers(0, 255)),
    (pl.Float64, st.floats() | st.floats(0, 100)),
    (pl.Float32, st.floats(width=32)),
    (pl.Decimal(20, 4), st.decimals(-(10**15), 10**15, places=4)),
    (pl.Boolean, st.booleans()),
    (pl.String, st.text(max_size=6) | st.sampled_from(AWKWARD_TEXT)),
    (pl.String, st.from_regex(r'[A-Z]{2}[-^"\]. ][0-9]{1,3}', fullmatch=True)),
    (pl.String, st.integers(0, 10**4).map(str)),
    (pl.Categorical, st.sampled_from(AWKWARD_TEXT)),
    (pl.Date, st.dates()),
    (pl.Datetime("us", "UTC"), st.datetimes()),
    (pl.Time, st.times()),
    (pl.Binary, st.binary(max_size=3)),
    (pl.List(pl.Int64), st.lists(st.integers(0, 9), max_size=2)),
    (
        pl.Struct({"x": pl.Int64, "y z": pl.String}),
        st.fixed_dictionaries({"x": st.integers(0, 99), "y z": st.just("k")}),
    ),
    (pl.Null, st.none()),
]


@st.composite
def batches(draw):
    """Rows are picked from a small pool, so that batches can be long enough for every heuristic."""
    names = draw(st.lists(st.sampled_from(ODD_NAMES) | st.text(max_size=4), min_size=1, max_size=4, unique=True))
    random, columns = draw(st.randoms(use_true_random=True)), {}
    for name in names:
        dtype, values = draw(st.sampled_from(VALUES))
        columns[name] = (
            dtype,
            draw(st.lists(values | st.none() if draw(st.booleans()) else values, min_size=1, max_size=25)),
        )
    sizes = draw(st.lists(st.sampled_from([0, 1, 2, 40, 300]), min_size=1, max_size=3))
    return [
        pl.DataFrame(
            {name: pl.Series(random.choices(pool, k=size), dtype=dtype) for name, (dtype, pool) in columns.items()}
        )
        for size in sizes
    ]


def assert_sound(tables):
    text = str(recommender.recommend(tables))
    assert [outcome(table, text) for table in tables] == ["passes" if len(table) else "stops" for table in tables]
    assert lint(text) == []
    return text


@settings(max_examples=50)
@given(batches())
def test_the_ruleset_passes_on_its_own_batches(tables):
    text = assert_sound(tables)
    assert format_text(text, dqdl.parse(text)) == text


@settings(max_examples=30)
@given(batches())
def test_the_ruleset_passes_on_its_own_text_files(tmp_path_factory, tables):
    paths = []
    for table in tables:
        flat = [each for each in table if not each.dtype.is_nested() and each.dtype != pl.Binary]
        columns = {f"c{at}": each for at, each in enumerate(flat)}
        paths.append(tmp_path_factory.mktemp("batch") / "t.csv")
        pl.DataFrame({"row": range(len(table)), "one": [1] * len(table), **columns}).write_csv(paths[-1])
    read = [dqdl.read(path, header=True, separator=",") for path in paths]
    text = str(recommender.recommend(read))
    assert [outcome(each, text) for each in read] == ["passes" if len(table) else "stops" for table in tables]


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame(),
        pl.DataFrame(schema={"a": pl.Int64, "b": pl.String}),
        pl.DataFrame({"a": [1], "b": ["x"], "c": [date(2024, 1, 1)], "d": [Decimal("1.5")]}),
        pl.DataFrame({"a": [None] * 50, "b": pl.Series([None] * 50, dtype=pl.Float64)}),
        pl.DataFrame({"a": [{"b": {"c": n}, "d": [n]} for n in range(50)], "a.b": range(50)}),
        pl.DataFrame({"at": [time(1)], "for": [timedelta(1)], "end": [datetime.max]}),
        pl.DataFrame({"a": [1e308, -1e308, 5e-324] * 50, "b": [2**63 - 1, 2**63 - 2, 2**63 - 3] * 50}),
        pl.DataFrame({"a": [99.4767] * 300}),
        pl.DataFrame({name: [1.5, None, 4.0, 8.5] * 50 for name in ODD_NAMES}),
    ],
    ids=["no columns", "no rows", "one row", "all null", "nested", "times", "extremes", "constant", "odd names"],
)
def test_edge_cases(table):
    assert_sound([table])


def test_names_that_differ_only_in_case_get_no_filter():
    sizes = [1 + row * 7 % 50 for row in range(300)]
    table = pl.DataFrame({"size": sizes, "SIZE": sizes[::-1]}).with_columns(box=pl.struct(n="size"), BOX=1)
    assert 'ColumnValues "size" >= 0' in assert_sound([table])


def test_batches_that_disagree():
    first = pl.DataFrame({"a": range(50), "b": ["x"] * 50, "gone": range(50)})
    second = pl.DataFrame({"a": [str(n) for n in range(50)], "b": [True] * 50})
    text = assert_sound([first, second])
    assert '"gone": the column is missing from 1 of 2 batches' in text
    assert '"a": the type differs between batches: bigint, string' in text


def test_a_thousand_columns_stay_within_glues_limits_and_each_has_a_rule():
    table = pl.DataFrame({f"column_{n}": [n + 0.5, n + 1.5, n + 7.25] for n in range(1_000)})
    ruleset = dqdl.parse(assert_sound([table]))
    assert {name for rule in ruleset.rules for name in rule.arguments} == set(table.columns)
