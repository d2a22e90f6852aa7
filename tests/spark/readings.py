"""Holds Spark's reading of some data against that of Polars."""

import io
from contextlib import redirect_stdout

import polars as pl
from polars.testing import assert_frame_equal

from dqdl.engines.spark import tables
from dqdl.engines.spark.tables import executors, tasks
from dqdl.engines.spark.tables.transfer import carried, to_arrow
from dqdl.frames.columns import column
from dqdl.frames.dtypes import from_polars
from dqdl.vocabulary.expressions import Field, View


def use_executors(monkeypatch):
    """Even for the smallest files, and in slices of 40 kB."""
    monkeypatch.setattr(executors, "SAMPLE_BYTES", -1)
    monkeypatch.setattr(tasks, "LEAST_TASK_BYTES", 40_000)


def collected(frame):
    """Through Arrow, since Python's own times would lose the zone."""
    if hasattr(frame, "toArrow"):
        return pl.DataFrame(frame.toArrow())
    import pyarrow

    return pl.DataFrame(pyarrow.Table.from_batches(frame._collect_as_arrow()))


def plan_of(frame):
    with redirect_stdout(io.StringIO()) as plan:
        frame.explain()
    return plan.getvalue()


def assert_alike(table, local, names=None):
    """Every fact about the table, and every view of these columns in every row. Gives Spark's scan."""
    names = local.columns if names is None else names
    for fact in ("name", "columns", "text_columns", "files", "notes", "options", "places"):
        assert getattr(table, fact) == getattr(local, fact), fact
    assert [table.data_type(name) for name in names] == [from_polars(local.dtype(name)) for name in names]
    assert table.confirm(names) == local.confirm(names)
    assert [table.data_type(name) for name in names] == [from_polars(local.dtype(name)) for name in names]
    assert list(map(table.ambiguity, names)) == list(map(local.ambiguity, names))
    views = {Field(name): carried(local.value(name), local.dtype(name)) for name in names}
    for name in names:
        if name in local.text_columns or (local.spells_values and local.dtype(name) == pl.String):
            views |= {Field(name, view=View.WRITTEN): column(name), Field(name, view=View.PLAIN): local.plain(name)}
    labels = {field: f"{field.view.name} of {at}" for at, field in enumerate(views)}
    scan = table.scan(views, numbered=True)
    found = scan.select(tables.ROW, *(table.column(each.column, each.view).alias(labels[each]) for each in views))
    expected = local.frame.select(value.alias(labels[field]) for field, value in views.items()).collect()
    rows = (
        collected(found).sort(tables.ROW).with_columns(pl.col(pl.Datetime(time_zone="*")).dt.convert_time_zone("UTC"))
    )
    assert rows[tables.ROW].to_list() == list(range(1, expected.height + 1))
    assert_frame_equal(rows.drop(tables.ROW), pl.DataFrame(to_arrow(expected)), check_exact=True)
    return scan
