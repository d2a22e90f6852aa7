"""Spark's own hashes of values, and the estimate of distinct values that rests on one of them."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable

import polars as pl

from dqdl.errors import RuleError
from dqdl.sql.functions.aggregates import aggregate, collect_set
from dqdl.sql.functions.registry import Over, function
from dqdl.sql.values.coercion import ANY
from dqdl.sql.values.terms import Term, apply, constant_value, on_batches
from dqdl.sql.values.types import BIGINT, BINARY, BOOLEAN, DATE, DOUBLE, INT, NULL, STRING, TIMESTAMP, Type

_SEED = 42
_P1, _P2, _P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
_P4, _P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5
# From HyperLogLog++: for each number of index bits, the count up to which the empty registers give the estimate.
_LINEAR_UP_TO = dict(
    enumerate([10, 20, 40, 80, 220, 400, 900, 1800, 3100, 6500, 11500, 20000, 50000, 120000, 350000], 4)
)


def _rotated(word: int, places: int, bits: int) -> int:
    word %= 1 << bits
    return (word << places | word >> (bits - places)) % (1 << bits)


def _murmur3(data: bytes, seed: int) -> int:
    """Return Spark's Murmur3, which departs from the standard by mixing each last byte as a word of its own."""
    state = seed
    for word in struct.unpack(f"<{len(data) // 4}i{len(data) % 4}b", data):
        state = _rotated(state ^ _rotated(word * 0xCC9E2D51, 15, 32) * 0x1B873593, 13, 32) * 5 + 0xE6546B64
    state = (state ^ len(data)) % 2**32
    state = (state ^ state >> 16) * 0x85EBCA6B % 2**32
    state = (state ^ state >> 13) * 0xC2B2AE35 % 2**32
    return state ^ state >> 16


def _xx_round(lane: int, word: int) -> int:
    return _rotated(lane + word * _P2, 31, 64) * _P1


def _xxhash64(data: bytes, seed: int) -> int:
    striped = len(data) // 32 * 32
    state = seed + _P5
    if striped:
        lanes = [seed + _P1 + _P2, seed + _P2, seed, seed - _P1]
        for stripe in struct.iter_unpack("<4Q", data[:striped]):
            lanes = list(map(_xx_round, lanes, stripe))
        state = sum(_rotated(lane, places, 64) for lane, places in zip(lanes, (1, 7, 12, 18), strict=True))
        for lane in lanes:
            state = (state ^ _xx_round(0, lane)) * _P1 + _P4
    state += len(data)
    at = len(data) // 8 * 8
    for (word,) in struct.iter_unpack("<Q", data[striped:at]):
        state = _rotated(state ^ _xx_round(0, word), 27, 64) * _P1 + _P4
    if len(data) - at >= 4:
        state = _rotated(state ^ int.from_bytes(data[at : at + 4], "little") * _P1, 23, 64) * _P2 + _P3
        at += 4
    for byte in data[at:]:
        state = _rotated(state ^ byte * _P5, 11, 64) * _P1
    state %= 2**64
    state = (state ^ state >> 33) * _P2 % 2**64
    state = (state ^ state >> 29) * _P3 % 2**64
    return state ^ state >> 32


def _encoder(kind: Type) -> Callable[..., bytes]:
    """Return a function from a value, as Polars stores it, to the bytes that Spark hashes."""
    if kind in (STRING, BINARY):
        return str.encode if kind == STRING else bytes
    if kind.is_floating:
        layout = "<d" if kind == DOUBLE else "<f"
        return lambda number: struct.pack(layout, math.nan if math.isnan(number) else number + 0.0)
    if kind.precision > 18:
        return lambda digits: digits.to_bytes(max(digits, ~digits).bit_length() // 8 + 1, signed=True)
    if kind in (BIGINT, TIMESTAMP) or kind.is_decimal:
        return struct.Struct("<q").pack
    if kind in (BOOLEAN, DATE, NULL) or kind.is_integral:
        return struct.Struct("<i").pack
    raise RuleError(f"hashing {kind} is not supported")


def _hashing(digest: Callable[[bytes, int], int], kind: Type) -> Callable[..., Term]:
    def build(first: Term, *rest: Term) -> Term:
        encoders = [_encoder(term.type) for term in (first, *rest)]

        def run(*columns: pl.Series) -> pl.Series:
            states = [_SEED] * len(columns[0])
            for column, encode in zip(columns, encoders, strict=True):
                pairs = zip(column.to_physical().to_list(), states, strict=True)
                states = [state if value is None else digest(encode(value), state) for value, state in pairs]
            return pl.Series(states, dtype=pl.UInt64).cast(kind.polars, wrap_numerical=True)

        return apply(kind, [first, *rest], lambda *args: on_batches(run, args, kind.polars))

    return build


function("hash")(_hashing(_murmur3, INT))
function("xxhash64")(_hashing(_xxhash64, BIGINT))


@aggregate("approx_count_distinct", ANY, DOUBLE)
def approx_count_distinct(over: Over, value: Term, error: Term | None = None) -> Term:
    deviation = constant_value(error, "the error of approx_count_distinct()") if error else 0.05
    bits = math.ceil(2 * math.log2(1.106 / deviation)) if deviation and deviation > 0 else 0
    if bits not in _LINEAR_UP_TO:
        raise RuleError("the error of approx_count_distinct() must be from 0.003 to 0.39")
    encode = _encoder(value.type)

    def run(groups: pl.Series) -> pl.Series:
        hashes = ([_xxhash64(encode(each), _SEED) for each in group or []] for group in groups.to_physical().to_list())
        return pl.Series([_estimate(group, bits) for group in hashes], dtype=pl.Int64)

    return apply(BIGINT, [collect_set(over, value)], lambda groups: on_batches(run, [groups], pl.Int64()))


def _estimate(hashes: list[int], bits: int) -> int:
    size, rest_bits = 1 << bits, 64 - bits
    ranks: dict[int, int] = {}
    for hashed in hashes:
        index, rest = divmod(hashed, 2**rest_bits)
        ranks[index] = max(ranks.get(index, 0), rest_bits - rest.bit_length() + 1)
    empty = size - len(ranks)
    if empty and (linear := size * math.log(size / empty)) <= _LINEAR_UP_TO[bits]:
        return int(linear + 0.5)
    alpha = {4: 0.673, 5: 0.697, 6: 0.709}.get(bits, 0.7213 / (1 + 1.079 / size))
    raw = alpha * size * size / (empty + sum(2.0**-rank for rank in ranks.values()))
    if raw < 5 * size:  # here Spark corrects it by a table of measurements
        raise RuleError(
            f"approx_count_distinct() is not supported from about {_LINEAR_UP_TO[bits]:,} to {5 * size:,} values, "
            "where Spark's estimate cannot be reproduced; use count(distinct ...)"
        )
    return int(raw + 0.5)
