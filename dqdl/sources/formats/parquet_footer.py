"""What a Parquet file says of itself, and the checks of it that Polars leaves out: row counts and page checksums.

The numbers are those of the fields and constants in the format's parquet.thrift.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

from dqdl.common.immutables import frozen
from dqdl.sources.formats.thrift import Struct, Wanted, read_struct
from dqdl.storage.failures import UnreadableError
from dqdl.storage.listing import StoredFile

_MAGIC = b"PAR1"
_TAIL_BYTES = 2**16  # one request fetches most footers
_HEADER_BYTES = 64  # of a page's header, which hold its checksum

_LOGICAL_TYPE: Wanted = {number: {} for number in range(1, 20)}
_ELEMENT: Wanted = {1: {}, 2: {}, 3: {}, 4: {}, 5: {}, 6: {}, 8: {}, 9: {}, 10: _LOGICAL_TYPE}
_CHUNK: Wanted = {3: {2: {}, 5: {}, 7: {}, 9: {}, 11: {}}}
_FILE: Wanted = {2: _ELEMENT, 3: {}, 4: {1: _CHUNK, 3: {}}, 5: {1: {}, 2: {}}}
_PAGE: Wanted = {3: {}, 4: {}}

_INT96, _FIXED = 3, 7
_REPEATED = 2
_TEXT_CONVERTED_TYPES, _TEXT_LOGICAL_TYPES = {0, 4, 19}, {1, 4, 12}  # string, enum and JSON
_DATE_CONVERTED_TYPE = _DATE_LOGICAL_TYPE = 6
_DELTA_BYTE_ARRAY, _BYTE_STREAM_SPLIT = 7, 9


class Leaf(NamedTuple):
    """A column of plain values, as the file stores it."""

    column: str  # at the top of the schema, which this is or lies in
    is_repeated: bool
    is_int96: bool
    is_fixed: bool
    is_text: bool
    is_date: bool
    precision: int


class Chunk(NamedTuple):
    """The pages of one leaf in one row group."""

    start: int
    end: int
    first_data_page: int


@frozen(eq=False)
class Footer:
    file: StoredFile
    leaves: tuple[Leaf, ...]
    layout: bytes  # a digest that is the same in files that have the same schema
    metadata: dict[str, str]
    rows: int  # in the row groups
    stated_rows: int
    has_rare_encoding: bool  # of fixed-length values, as decimals are
    checksummed: dict[str, list[Chunk]]  # by column; empty if the pages have no checksums

    def verify(self, column: str) -> None:
        """Raise if a page of the column does not match its checksum."""
        for chunk in self.checksummed.get(column, ()):
            if not _has_sound_pages(self.file.read_range(chunk.start, chunk.end)):
                raise UnreadableError(f'a page of column "{column}" does not match its checksum, so it is damaged')


def read_footer(file: StoredFile) -> tuple[Footer, bytes]:
    """Return the footer, and a file that holds nothing else, from which a library can tell the schema."""
    tail = file.read_range(max(0, file.size - _TAIL_BYTES), file.size)
    if tail.endswith(b"PARE"):
        raise UnreadableError("the Parquet data is encrypted")
    length = int.from_bytes(tail[-8:-4], "little") + 8
    if not tail.endswith(_MAGIC) or length + len(_MAGIC) > file.size:
        raise UnreadableError("the Parquet data is cut short or damaged")
    stored = tail[-length:] if length <= len(tail) else file.read_range(file.size - length, file.size)
    try:
        return _footer(file, read_struct(stored, 0, _FILE)[0], tail), _MAGIC + stored
    except UnreadableError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, StopIteration):
        raise UnreadableError("its Parquet footer is damaged") from None


def _footer(file: StoredFile, fields: Struct, tail: bytes) -> Footer:
    elements = iter(fields[2])
    leaves: list[Leaf] = []
    for _ in range(next(elements).get(5, 0)):
        leaves += _leaves(elements)
    groups = fields.get(4, [])
    rows, has_rare_encoding = sum(group[3] for group in groups), False
    if rows < fields[3] or any(group[3] < 0 for group in groups):
        raise UnreadableError(f"its footer counts {fields[3]:,} rows and its row groups {rows:,}, so it is damaged")
    for group in groups:
        for leaf, chunk in zip(leaves, group[1], strict=bool(group[3])):
            values = chunk[3][5]
            if values < group[3] or (values > group[3] and not (leaf.is_repeated and group[3])):
                raise UnreadableError(
                    f'a row group counts {group[3]:,} rows and its column "{leaf.column}" {values:,}, so it is damaged'
                )
            has_rare_encoding |= leaf.is_fixed and not {_DELTA_BYTE_ARRAY, _BYTE_STREAM_SPLIT}.isdisjoint(chunk[3][2])
    checksummed: dict[str, list[Chunk]] = {}
    groups = [group for group in groups if group[3]]
    if groups and leaves and _has_checksum(file, _chunk(groups[0][1][0]).first_data_page, tail):
        for group in groups:
            for leaf, chunk in zip(leaves, group[1], strict=True):
                checksummed.setdefault(leaf.column, []).append(_chunk(chunk))
    pairs = {pair[1].decode(errors="replace"): pair.get(2, b"") for pair in fields.get(5, ())}
    layout = blake2b(repr(fields[2]).encode() + pairs.get("ARROW:schema", b"")).digest()
    metadata = {key: value.decode(errors="replace") for key, value in pairs.items() if len(value) < 100}
    return Footer(file, tuple(leaves), layout, metadata, rows, fields[3], has_rare_encoding, checksummed)


def _leaves(elements: Iterator[Struct], column: str | None = None, is_repeated: bool = False) -> Sequence[Leaf]:
    """Return the leaves of the next element. The schema lists a group's children after it."""
    element = next(elements)
    column = element[4].decode(errors="replace") if column is None else column
    is_repeated = is_repeated or element.get(3) == _REPEATED
    if element.get(5) or 1 not in element:
        return [leaf for _ in range(element.get(5, 0)) for leaf in _leaves(elements, column, is_repeated)]
    converted, logical = element.get(6), element.get(10, {})
    is_text = converted in _TEXT_CONVERTED_TYPES or not _TEXT_LOGICAL_TYPES.isdisjoint(logical)
    is_date = converted == _DATE_CONVERTED_TYPE or _DATE_LOGICAL_TYPE in logical
    return [Leaf(column, is_repeated, element[1] == _INT96, element[1] == _FIXED, is_text, is_date, element.get(8, 0))]


def _chunk(fields: Struct) -> Chunk:
    data, dictionary = fields[3][9], fields[3].get(11, 0)
    start = dictionary if 0 < dictionary < data else data  # some writers give 0 for no dictionary
    return Chunk(start, start + fields[3][7], data)


def _has_checksum(file: StoredFile, page: int, tail: bytes) -> bool:
    """Whether a page has a checksum, which follows its type and two sizes. A writer gives all pages one, or none."""
    at = page - (file.size - len(tail))
    header = tail[at : at + _HEADER_BYTES] if at >= 0 else file.read_range(page, page + _HEADER_BYTES)
    end = 0
    for _ in range(3):
        end += 1
        while header[end] > 127:
            end += 1
        end += 1
    return header[end] == 0x15  # the next field, of 32 bits


def _has_sound_pages(chunk: bytes) -> bool:
    at, view = 0, memoryview(chunk)
    while at < len(chunk):
        try:
            header, at = read_struct(chunk, at, _PAGE)
            if header[3] < 0 or (4 in header and zlib.crc32(view[at : at + header[3]]) != header[4] & 0xFFFFFFFF):
                return False
        except (ValueError, LookupError, TypeError, RecursionError):
            return False
        at += header[3]
    return True
