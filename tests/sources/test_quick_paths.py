"""The ways that spare a long text file some work give what the plain ways do."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dqdl
from dqdl.sources.delimited.bitmaps import count_lines_as_rows
from dqdl.sources.inference.number_formats import NumberEvidence
from dqdl.sources.options import ReadOptions

NEAR_NUMBERS = st.text("0123456789-+ .e_", min_size=1, max_size=21) | st.integers().map(str)


@given(st.lists(NEAR_NUMBERS, min_size=1))
def test_a_column_of_whole_numbers_expects_only_plain_ones(texts):
    (evidence := NumberEvidence(ReadOptions(), set)).add("-12", 1)
    found = pl.DataFrame({"n": texts}).select(evidence.expects(pl.col("n"))).to_series()
    assert found.to_list() == pl.Series(texts).str.contains("^[+-]?(0|[1-9][0-9]{0,14})$").to_list()


@given(st.lists(st.integers(0, 40), min_size=1), st.data())
def test_one_line_with_a_separator_too_many_is_found_at_any_length(lengths, data):
    lines = [b"a" * length + b",b\n" for length in lengths]
    assert count_lines_as_rows(b"".join(lines), ord(","), 1) == len(lines)
    lines[data.draw(st.integers(0, len(lines) - 1))] = b",c,\n"
    assert count_lines_as_rows(b"".join(lines), ord(","), 1) is None


@pytest.mark.parametrize("rows", [5, 5000])
@pytest.mark.parametrize("empty", ["", '""'])
@pytest.mark.parametrize("names", ["a,b", "*,^a$"])
def test_an_empty_field_is_null_however_it_is_written(tmp_path, rows, empty, names):
    (path := tmp_path / "t.csv").write_text(f"{names}\n" + "x,y\n" * rows + f"{empty},z\nw,{empty}\n")
    found = dqdl.read(path, header=True).typed().collect()
    assert (found.columns, found.height) == (names.split(","), rows + 2)
    assert found.tail(2).rows() == [(None, "z"), ("w", None)]


@pytest.mark.parametrize("name", ["^x$", "*"])
def test_a_column_named_like_a_pattern_is_checked_as_any_other(tmp_path, name):
    (path := tmp_path / "t.csv").write_text(f"{name};b\n" + "".join(f"{at};1.234\n" for at in range(30)))
    rules = f'Rules = [IsComplete "{name}", IsUnique "{name}", Sum "{name}" = 435, ColumnValues "b" < 2]'
    assert dqdl.evaluate(path, rules)
