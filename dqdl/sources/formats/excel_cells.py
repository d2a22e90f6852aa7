"""The cells of a sheet as text that loses nothing, and the formulas among them that were never calculated.

fastexcel's own text rounds numbers to nine decimals, drops errors such as #DIV/0!, and makes dates of durations. It
tells a cell's kind only in the error for a cell that does not fit the type asked for.
"""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import polars as pl
from lxml import etree

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet


_DAY_SECONDS = 86_400
_MIDNIGHT = " 00:00:00"
_EARLY_MOMENT = r"^1(?:8[0-9]|9[0-5])[0-9]-[0-9-]{5} "  # as a time or a duration looks when it is counted from 1900
_LARGE_NUMBER = r"^-?[0-9]{7,}\.[0-9]*[1-9]$"
_ERROR_TEXTS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?"}
_ERROR = re.compile(r"got 'Error\((\w+)\)")
_DAYS = re.compile(r"got 'DateTime\(ExcelDateTime \{ value: (\S+), datetime_type: (\w+)")
_ISO_DURATION = re.compile(r"""got 'DurationIso\("(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?"\)""")


def load(workbook: ExcelReader, sheet: str, dtype: Literal["string", "float", "datetime"]) -> ExcelSheet:
    return workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)


def read_cells(workbook: ExcelReader, sheet: ExcelSheet) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the text of each cell, and whether it is a number cell. `sheet` has been loaded as strings."""
    if not sheet.width:
        return pl.DataFrame(), pl.DataFrame()
    batch, errors = sheet.to_arrow_with_errors()
    texts = pl.DataFrame(batch).get_columns()
    mended = {error.offset_position: _unreadable(error.detail) for error in (errors.errors if errors else ())}
    if early := {text.name for text in texts if text.str.contains(_EARLY_MOMENT).any()}:
        mended |= _times(workbook, sheet.name, early)
    by_column: dict[int, dict[int, str]] = {}
    for (row, at), text in mended.items():
        by_column.setdefault(at, {})[row] = text
    for at, by_row in by_column.items():
        texts[at].scatter(list(by_row), list(by_row.values()))
    numbers = pl.DataFrame(load(workbook, sheet.name, "float"))
    moments = pl.DataFrame(load(workbook, sheet.name, "datetime"))
    exact = {each[0].name: _exact(*each) for each in zip(texts, numbers, moments, strict=True)}
    return (
        pl.DataFrame({name: cells["text"] for name, cells in exact.items()}),
        pl.DataFrame({name: cells["is_number"] for name, cells in exact.items()}),
    )


def _unreadable(detail: str) -> str:
    """Return the text of an error cell, or of a time cell in an `.ods` file."""
    if duration := _ISO_DURATION.search(detail):
        days, hours, minutes, seconds = (float(part or 0) for part in duration.groups()[1:])
        return duration[1] + _clock(days * _DAY_SECONDS + hours * 3600 + minutes * 60 + seconds)
    kind = error[1] if (error := _ERROR.search(detail)) else "Value"
    return _ERROR_TEXTS.get(kind, f"#{kind.upper()}!")


def _times(workbook: ExcelReader, sheet: str, columns: set[str]) -> dict[tuple[int, int], str]:
    """Return the text of each time of day and each duration in these columns, by its row and column."""
    loaded = workbook.load_sheet(
        sheet, header_row=None, skip_rows=0, dtypes="boolean", use_columns=lambda column: column.name in columns
    )
    _, errors = loaded.to_arrow_with_errors()
    times = {}
    for error in errors.errors if errors else ():
        if (found := _DAYS.search(error.detail)) and (0 <= (days := float(found[1])) < 1 or found[2] == "TimeDelta"):
            times[error.offset_position] = "-" * (days < 0) + _clock(abs(days) * _DAY_SECONDS)
    return times


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}".removesuffix(".000")


def _exact(texts: pl.Series, numbers: pl.Series, moments: pl.Series) -> pl.DataFrame:
    text, number, moment = pl.col("text"), pl.col("number"), pl.col("moment")
    rounded = text.cast(pl.Float64, strict=False)
    # A number cell also reads as a count of days, unless it is huge. Text that holds a number reads as no date.
    is_number = number.is_not_null() & (moment.is_not_null() | (rounded != number) | text.str.contains(_LARGE_NUMBER))
    is_moment = number.is_null() & moment.is_not_null() & text.str.contains(" ", literal=True)
    exact = (
        pl.when(is_number & (rounded != number))
        .then(number.cast(pl.String))
        .when(is_moment & text.str.ends_with(_MIDNIGHT).filter(is_moment).all())
        .then(text.str.strip_suffix(_MIDNIGHT))
        .otherwise(text.replace("", None))
    )
    cells = pl.DataFrame({"text": texts, "number": numbers, "moment": moments})
    return cells.select(text=exact, is_number=is_number.fill_null(False))


_BLOCK_BYTES = 2**20
_FORMULA = re.compile(rb"[<:]f[ >/]|:formula=")
_ODF_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODF_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def uncalculated_rows(content: bytes, sheet: str) -> list[int]:
    """Return the number of the row of each formula that has no stored result, in an `.xlsx` or `.ods` file."""
    if not content.startswith(b"PK"):
        return []
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" in archive.namelist():
            return list(_in_ods(archive, sheet))
        return _in_xlsx(archive, sheet) if "xl/workbook.xml" in archive.namelist() else []


def _in_xlsx(archive: zipfile.ZipFile, sheet: str) -> list[int]:
    book = {each.get("name"): dict(each.attrib) for each in _elements(archive, "xl/workbook.xml", "sheet")}
    link = next(value for name, value in book[sheet].items() if name.endswith("}id"))
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
    target = next(each.get("Target") for each in links if each.get("Id") == link)
    part = target[1:] if target.startswith("/") else f"xl/{target}"
    if not _has_formulas(archive, part):
        return []
    results: list[tuple[int, str | None]] = []
    number = 0
    for row in _elements(archive, part, "row"):
        number = int(row.get("r", number + 1))
        for cell in row.iterfind("{*}c[{*}f]"):
            stored = cell.findtext("{*}v", cell.findtext(".//{*}t"))
            results.append((number, stored if stored or cell.get("t") == "str" else None))
    # XlsxWriter stores 0 for every formula, and asks whatever opens the file to calculate them.
    if all(stored == "0" for _, stored in results):
        settings = _elements(archive, "xl/workbook.xml", "calcPr")
        if any(each.get("fullCalcOnLoad") in ("1", "true") for each in settings):
            return [number for number, _ in results]
    return [number for number, stored in results if stored is None]


def _in_ods(archive: zipfile.ZipFile, sheet: str) -> Iterator[int]:
    if not _has_formulas(archive, "content.xml"):
        return
    number = 1
    for row in _elements(archive, "content.xml", "table-row"):
        if next(row.iterancestors(f"{_ODF_TABLE}table")).get(f"{_ODF_TABLE}name") == sheet:
            if any(cell.get(f"{_ODF_TABLE}formula") and not cell.get(_ODF_TYPE) and not len(cell) for cell in row):
                yield number
            number += int(row.get(f"{_ODF_TABLE}number-rows-repeated", 1))


def _has_formulas(archive: zipfile.ZipFile, part: str) -> bool:
    """Whether a sheet may have formulas. This quick look spares most sheets the parser."""
    with archive.open(part) as stream:
        end = b""
        while block := stream.read(_BLOCK_BYTES):
            if _FORMULA.search(end + block):
                return True
            end = block[-10:]
    return False


def _elements(archive: zipfile.ZipFile, part: str, tag: str) -> Iterator[Any]:
    with archive.open(part) as stream:
        for _, element in etree.iterparse(stream, tag=f"{{*}}{tag}", resolve_entities=False, no_network=True):
            yield element
            element.clear()
