"""Finds the formulas in a workbook that were never calculated. The reader of cells takes them for blanks or zeros."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from lxml import etree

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
    """A quick look, which spares most sheets the parser."""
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
