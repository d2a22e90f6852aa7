"""Thrift's compact protocol, in which Parquet writes its footer and the headers of its pages.

Polars shows neither, and pyarrow shows no page and takes longer to import than a small check takes to run.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Wanted = Mapping[int, "Wanted"]
"""The numbers of the fields to keep, each with those to keep of the structs that it holds."""

Struct = dict[int, Any]

_TRUE, _FALSE, _BYTE, _I64, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT, _UUID = 1, 2, 3, 6, 7, 8, 9, 10, 12, 13
_WIDTHS = {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8, _UUID: 16}  # a boolean takes a byte only in a collection
_NOTHING: Wanted = {}


def read_struct(data: bytes, at: int, wanted: Wanted) -> tuple[Struct, int]:
    """Return the wanted fields of the struct that starts here, and where it ends. IndexError if it is cut short."""
    fields: Struct = {}
    number = 0
    while header := data[at]:
        at += 1
        kind = header & 15
        if header > 15:
            number += header >> 4
        else:
            number, at = _value(data, at, _I64, _NOTHING)
        if _BYTE < kind <= _I64:  # most fields are numbers or short texts, which are spared a call
            value = data[at]
            if number in wanted:
                value, at = (value, at + 1) if value < 128 else _varint(data, at)
                fields[number] = (value >> 1) ^ -(value & 1)
            else:
                at += 1
                while value > 127:
                    value, at = data[at], at + 1
        elif number in wanted:
            fields[number], at = (kind == _TRUE, at) if kind <= _FALSE else _value(data, at, kind, wanted[number])
        elif kind == _BINARY and data[at] < 128:
            at += data[at] + 1
        elif kind == _STRUCT:
            at = read_struct(data, at, _NOTHING)[1]
        elif kind > _FALSE:
            at = _value(data, at, kind, _NOTHING)[1]
    return fields, at + 1


def _value(data: bytes, at: int, kind: int, wanted: Wanted) -> tuple[Any, int]:
    if _BYTE < kind <= _I64:
        number, at = (data[at], at + 1) if data[at] < 128 else _varint(data, at)
        return (number >> 1) ^ -(number & 1), at
    if kind == _STRUCT:
        return read_struct(data, at, wanted)
    if kind in _WIDTHS:
        return data[at], at + _WIDTHS[kind]
    if kind in (_LIST, _SET):
        count, inner = divmod(data[at], 16)
        count, at = _varint(data, at + 1) if count == 15 else (count, at + 1)
        items = []
        for _ in range(count):
            item, at = _value(data, at, inner, wanted)
            items.append(item)
        return items, at
    if kind == _BINARY:
        length, at = _varint(data, at)
        return data[at : at + length], at + length
    raise ValueError(f"Parquet has no Thrift value of type {kind}")


def _varint(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for shift in range(0, 70, 7):
        number |= (data[at] & 127) << shift
        at += 1
        if data[at - 1] < 128:
            return number, at
    raise ValueError("a Thrift number is too long")
