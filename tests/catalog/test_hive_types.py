import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_adapter.catalog.errors import CatalogError
from catalog_adapter.catalog.hive_types import hive_type, parse_type

SIMPLE = [pl.Boolean, pl.Int8, pl.Int64, pl.Float32, pl.String, pl.Binary, pl.Date, pl.Datetime("us"), pl.Decimal(9, 2)]
DTYPES = st.recursive(
    st.sampled_from(SIMPLE),
    lambda inner: st.one_of(
        inner.map(pl.List),
        inner.map(lambda value: pl.Map(pl.String, value)),
        st.dictionaries(st.text("a `:,<é", max_size=3), inner, max_size=3).map(pl.Struct),
    ),
    max_leaves=8,
)
PIECES = ["array", "map", "struct", "decimal", "char", "int", "double", " precision", "a", "9", *"<>(),:` "]


@pytest.mark.parametrize(
    ("text", "dtype"),
    [
        ("INTEGER", pl.Int32),
        ("long", pl.Int64),
        ("double precision", pl.Float64),
        ("decimal", pl.Decimal(10, 0)),
        ("decimal(5)", pl.Decimal(5, 0)),
        (" Decimal ( 38 , 2 ) ", pl.Decimal(38, 2)),
        ("varchar(20)", pl.String),
        ("map<string, array<int>>", pl.Map(pl.String, pl.List(pl.Int32))),
        ("struct<A b:date,`c,d`:struct<int:int>>", pl.Struct({"A b": pl.Date, "c,d": pl.Struct({"int": pl.Int32})})),
    ],
)
def test_spellings(text, dtype):
    assert parse_type(text) == dtype


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a type"),
        ("array<bigitn>", 'at character 7, unknown type; did you mean "bigint"'),
        ("array<int", 'expected ">"'),
        ("int int", "expected the end"),
        ("map<int>", 'expected ","'),
        ("decimal(39,0)", "1 to 38 digits"),
        ("decimal(2,3)", "1 to 38 digits"),
        ("struct<a:int,a:int>", "named twice"),
        ("struct<a:int,>", "expected a field's name"),
        pytest.param("array<" * 5000 + "int" + ">" * 5000, "nested more than 100 deep", id="deep"),
        pytest.param("x" * 200_000, "at most 131,072 characters", id="long"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(CatalogError, match=message):
        parse_type(text)


@given(DTYPES)
def test_a_type_is_read_as_it_is_written(dtype):
    assert parse_type(hive_type(dtype)) == dtype


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_a_type_or_a_clear_error(text):
    try:
        assert isinstance(parse_type(text), pl.DataType)
    except CatalogError as error:
        assert "is not a Hive type: at character" in str(error)
