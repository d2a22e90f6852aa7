"""One sheet of a workbook, as a table. Titles, headers and footers are found as in delimited text."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from dqdl.common.imports import needs_extra
from dqdl.common.names import listed
from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.sources.delimited.footer import MAX_FOOTER_ROWS, footer_start
from dqdl.sources.delimited.layout import HEAD_ROWS, find_layout
from dqdl.sources.delimited.notes import layout_notes
from dqdl.sources.delimited.rows import Row
from dqdl.sources.delimited.truncation import require_count, require_no_error, stated_count
from dqdl.sources.formats.excel_cells import load, read_cells
from dqdl.sources.inference.inferred_columns import Format
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Caveat, Table
from dqdl.storage.failures import reading

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

_MAX_REMARK_ROWS = 30
_MOST_SHEETS_NAMED = 50
_DECIMAL_COMMA = r"^\s*[+-]?[0-9][0-9. ]*,(?:[0-9]{1,2}|[0-9]{4,})\s*$"


def read(path: Path, name: str, options: ReadOptions) -> Table:
    """Read a local workbook. `name` stands for it in messages."""
    with needs_extra("formats", "reading Excel"):
        import fastexcel

        from dqdl.sources.formats.excel_cells import uncalculated_rows

    with reading(name):
        content = path.read_bytes()
        workbook = fastexcel.read_excel(content)  # given a path, it would go by the suffix
        sheet = _choose_sheet(workbook, name, options.sheet)
        cells, numbers = read_cells(workbook, sheet)
        uncalculated = uncalculated_rows(content, sheet.name)
    notes = [f'read the sheet "{sheet.name}"']
    if others := [other for other in workbook.sheet_names if other != sheet.name]:
        notes.append(Caveat(f"did not read {listed(others)}; choose a sheet with {Option('sheet')}"))
    table = _find_table(cells, numbers, name, replace(options, sheet=sheet.name))
    if row := next((row for row in uncalculated if row > (table.options.skip_lines or 0)), None):
        raise SourceError(
            f"{name}, row {row:,}: a formula has no stored result, as when a program wrote the workbook; "
            "open it in a spreadsheet and save it, or have the program write values"
        )
    return replace(table, notes=(*notes, *table.notes))


def _choose_sheet(workbook: ExcelReader, name: str, wanted: str | None) -> ExcelSheet:
    if wanted is not None:
        if wanted not in workbook.sheet_names:
            raise SourceError(
                f'{name} has no sheet "{wanted}", only {listed(workbook.sheet_names, _MOST_SHEETS_NAMED)}'
            )
        return load(workbook, wanted, "string")
    filled = [sheet for each in workbook.sheet_names if (sheet := load(workbook, each, "string")).width]
    visible = [sheet for sheet in filled if sheet.visible == "visible"] or filled
    tables = [sheet for sheet in visible if sheet.width > 1 or sheet.height > _MAX_REMARK_ROWS] or visible
    if not tables:
        raise SourceError(f"{name} is empty: no sheet has a value")
    if len(tables) > 1:
        names = listed([sheet.name for sheet in tables], _MOST_SHEETS_NAMED)
        raise SourceError(f"{name} has data in several sheets, {names}; choose one with {Option('sheet')}")
    return tables[0]


def _find_table(cells: pl.DataFrame, numbers: pl.DataFrame, name: str, options: ReadOptions) -> Table:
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
    columns, formats = [], {}
    for position, column in zip(positions, layout.names, strict=False):
        texts, known = _in_one_spelling(kept[position], numbers[position].gather(kept["line"] - 1), options)
        columns.append(texts.replace(dict.fromkeys(options.null_values)).alias(column))
        if known:
            formats[column] = known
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
    notes = layout_notes(layout, options, body.height - kept.height - len(footer), len(footer), last_row)
    is_unbroken = kept.height and kept["line"][-1] == layout.data_line + kept.height - 1
    first_line = layout.data_line if is_unbroken else None
    frame = pl.LazyFrame(columns)
    return Table(
        name, frame, frozenset(layout.names), settled, notes=tuple(notes), first_line=first_line, formats=formats
    )


def _in_one_spelling(texts: pl.Series, is_number: pl.Series, options: ReadOptions) -> tuple[pl.Series, Format | None]:
    """Return a column with its number cells spelled like its text cells, and the format that reads them back.

    A number cell leaves no doubt about its decimal mark, so the mark must not be inferred again from `1.125`.
    """
    if not (is_number & texts.str.contains(".", literal=True)).any():
        return texts, None
    others = texts.filter(~is_number)
    has_commas = others.str.contains(_DECIMAL_COMMA).any() if options.decimal_comma is None else options.decimal_comma
    if has_commas:
        texts = texts.str.replace(".", ",", literal=True).zip_with(is_number, texts)
    words = others.filter(others.str.contains(r"\pL")).n_unique()
    is_numeric = is_number.sum() >= words
    return texts, Format(pl.Float64(), decimal_comma=has_commas, is_proven=True) if is_numeric else None


def _rows(lines: pl.DataFrame) -> list[Row]:
    return [Row(line, line + 1, [cell or "" for cell in cells]) for line, *cells in lines.iter_rows()]
