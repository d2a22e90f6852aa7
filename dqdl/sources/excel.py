"""One sheet of a workbook, as a table of text. Titles, headers and footers are found as in delimited text."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import polars as pl

from dqdl.errors import SourceError
from dqdl.sources.delimited.endings import require_count, require_no_error, stated_count
from dqdl.sources.delimited.footer import MAX_FOOTER_ROWS, footer_start
from dqdl.sources.delimited.layout import HEAD_ROWS, find_layout
from dqdl.sources.delimited.notes import layout_notes
from dqdl.sources.delimited.rows import Row
from dqdl.sources.extras import needs_extra
from dqdl.sources.failures import reading
from dqdl.sources.options import ReadOptions, hint
from dqdl.sources.table import Caveat, Table
from dqdl.suggest import listed

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

_MAX_REMARK_ROWS = 30
_MOST_SHEETS_NAMED = 50
_MIDNIGHT = " 00:00:00"
_NO_DATE = "1899-12-31 "  # the day of a cell that holds only a time
_LARGE_NUMBER = r"^-?[0-9]{7,}\.[0-9]*[1-9]$"
_ERROR_TEXTS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?"}


def read(path: Path, name: str, options: ReadOptions) -> Table:
    """Read a local workbook. `name` stands for it in messages."""
    with needs_extra("formats", "reading Excel"):
        import fastexcel

    with reading(name):
        workbook = fastexcel.read_excel(path.read_bytes())  # given a path, it would go by the suffix
        sheet = _choose_sheet(workbook, name, options.sheet)
        cells = _cell_texts(workbook, sheet, options)
    notes = [f'read the sheet "{sheet.name}"']
    if others := [other for other in workbook.sheet_names if other != sheet.name]:
        notes.append(Caveat(f"did not read {listed(others)}; choose a sheet with {hint('sheet')}"))
    table = _find_table(cells, name, replace(options, sheet=sheet.name))
    return replace(table, notes=(*notes, *table.notes))


def _load(workbook: ExcelReader, sheet: str, dtype: Literal["string", "float", "datetime"]) -> ExcelSheet:
    return workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)


def _choose_sheet(workbook: ExcelReader, name: str, wanted: str | None) -> ExcelSheet:
    if wanted is not None:
        if wanted not in workbook.sheet_names:
            raise SourceError(
                f'{name} has no sheet "{wanted}", only {listed(workbook.sheet_names, _MOST_SHEETS_NAMED)}'
            )
        return _load(workbook, wanted, "string")
    filled = [sheet for each in workbook.sheet_names if (sheet := _load(workbook, each, "string")).width]
    visible = [sheet for sheet in filled if sheet.visible == "visible"] or filled
    tables = [sheet for sheet in visible if sheet.width > 1 or sheet.height > _MAX_REMARK_ROWS] or visible
    if not tables:
        raise SourceError(f"{name} is empty: no sheet has a value")
    if len(tables) > 1:
        names = listed([sheet.name for sheet in tables], _MOST_SHEETS_NAMED)
        raise SourceError(f"{name} has data in several sheets, {names}; choose one with {hint('sheet')}")
    return tables[0]


def _cell_texts(workbook: ExcelReader, sheet: ExcelSheet, options: ReadOptions) -> pl.DataFrame:
    """Every cell as text. fastexcel's own text rounds numbers to nine decimals and drops errors such as #DIV/0!."""
    if not sheet.width:
        return pl.DataFrame()
    batch, errors = sheet.to_arrow_with_errors()
    texts = pl.DataFrame(batch).get_columns()
    failed: dict[int, dict[int, str]] = {}
    for error in errors.errors if errors else ():
        row, position = error.offset_position
        kind = match[1] if (match := re.search(r"Error\((\w+)\)", error.detail)) else "Value"
        failed.setdefault(position, {})[row] = _ERROR_TEXTS.get(kind, f"#{kind.upper()}!")
    for position, by_row in failed.items():
        texts[position].scatter(list(by_row), list(by_row.values()))
    numbers = pl.DataFrame(_load(workbook, sheet.name, "float"))
    moments = pl.DataFrame(_load(workbook, sheet.name, "datetime"))
    return pl.DataFrame(_exact(*each, options) for each in zip(texts, numbers, moments, strict=True))


def _exact(texts: pl.Series, numbers: pl.Series, moments: pl.Series, options: ReadOptions) -> pl.Series:
    text, number, moment = pl.col("text"), pl.col("number"), pl.col("moment")
    rounded = text.cast(pl.Float64, strict=False)
    # A number cell also reads as a count of days, unless it is huge. Text that holds a number reads as no date.
    is_number = number.is_not_null() & (moment.is_not_null() | (rounded != number) | text.str.contains(_LARGE_NUMBER))
    is_moment = number.is_null() & moment.is_not_null()
    digits = pl.when(rounded == number).then(text).otherwise(number.cast(pl.String))
    is_time = is_moment & text.str.starts_with(_NO_DATE)
    has_dates_only = text.str.ends_with(_MIDNIGHT).filter(is_moment & ~is_time).all()
    exact = (
        pl.when(is_number)
        .then(digits.str.replace(".", ",", literal=True) if options.decimal_comma else digits)
        .when(is_time)
        .then(text.str.strip_prefix(_NO_DATE))
        .when(is_moment & has_dates_only)
        .then(text.str.strip_suffix(_MIDNIGHT))
        .otherwise(text.replace("", None))
    )
    return pl.DataFrame({"text": texts, "number": numbers, "moment": moments}).select(exact.alias(texts.name))[:, 0]


def _find_table(cells: pl.DataFrame, name: str, options: ReadOptions) -> Table:
    positions = cells.columns
    has_value = pl.any_horizontal(pl.col(positions).is_not_null()) if positions else pl.lit(False)
    lines = cells.with_row_index("line", offset=1).slice(options.skip_lines or 0)
    head = _rows(lines.filter(has_value).head(HEAD_ROWS))
    if all(row.is_blank for row in head):
        raise SourceError(f'{name} is empty: the sheet "{options.sheet}" has neither a header nor a row')
    layout = find_layout(name, head, options)
    body = lines.filter(pl.col("line") >= layout.data_line)

    filled = body.filter(has_value)
    last_line = filled["line"][-1] if filled.height else 0
    tail = _rows(body.filter(pl.col("line") <= last_line).tail(2 * MAX_FOOTER_ROWS + (options.skip_footer or 0)))
    start = footer_start(tail, layout, options.skip_footer)
    if options.skip_footer is None:
        require_no_error(name, tail, start, layout)
    if below := tail[start:]:
        filled = filled.filter(pl.col("line") < below[0].line)
    footer = [row for row in below if not row.is_blank]

    extent = max((at + 1 for at, each in enumerate(positions) if filled[each].count()), default=0)
    layout = layout.widened(max(layout.width, extent))
    # In a table of one column, a blank cell above the last value is a null.
    kept = body.filter(pl.col("line") <= filled["line"][-1]) if layout.width == 1 and filled.height else filled
    nulls = list(options.null_values)
    frame = kept.select(
        pl.when(~pl.col(position).is_in(nulls)).then(pl.col(position)).alias(column)
        for position, column in zip(positions, layout.names, strict=False)
    )
    settled = replace(
        options,
        skip_lines=layout.first_line - 1,
        header=bool(layout.header),
        header_rows=len(layout.header) or None,
        skip_footer=len(footer),
    )
    last_row = next(iter(_rows(kept.tail(1))), None)
    skipped = last_row.line + 1 - layout.data_line - kept.height if last_row else 0
    require_count(name, stated_count(footer), kept.height, skipped, last_row, options)
    notes = layout_notes(layout, body.height - kept.height - len(footer), len(footer), last_row)
    is_unbroken = kept.height and kept["line"][-1] == layout.data_line + kept.height - 1
    first_line = layout.data_line if is_unbroken else None
    return Table(name, frame.lazy(), frozenset(layout.names), settled, notes=tuple(notes), first_line=first_line)


def _rows(lines: pl.DataFrame) -> list[Row]:
    return [Row(line, line + 1, [cell or "" for cell in cells]) for line, *cells in lines.iter_rows()]
