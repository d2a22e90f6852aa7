"""Salted 64-bit hashes of keys. They are stored, and Polars' own hashes change with its version, so NumPy makes them.

Equal keys have equal hashes. Nothing rests on the reverse: a match is confirmed on the keys themselves.
"""

from __future__ import annotations

import hashlib

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dqdl.incremental.recipes import NotReusableError

Hashes = NDArray[np.uint64]

_ROWS_IN_CACHE = 2**15
_LONGEST_BY_WORDS = 256  # bytes; a longer text is quicker hashed by itself
_MASKS = np.array([2 ** (8 * length) - 1 for length in range(9)], np.uint64)


def hash_keys(keys: pl.DataFrame, salt: bytes) -> Hashes:
    """Return a hash of each row. Null is a value, NaN equals NaN and -0.0 equals 0.0."""
    start, null, left, right = np.frombuffer(hashlib.sha256(salt).digest(), "<u8")
    columns = list(map(_as_words_or_text, keys))
    hashes = np.empty(keys.height, np.uint64)
    for at in range(0, keys.height, _ROWS_IN_CACHE):
        state = np.full(min(_ROWS_IN_CACHE, keys.height - at), start)
        for values in (each.slice(at, _ROWS_IN_CACHE) for each in columns):
            if values.has_nulls():
                state[values.is_null().to_numpy()] ^= null
            if values.dtype == pl.String:
                _add_texts(state, values.fill_null(""), salt)
            else:
                state ^= values.fill_null(0).to_numpy().view(np.uint64)
                _mix(state)
        # Each step so far can be undone, which would give a number back. A sum of two cannot.
        np.add(_mix(state ^ left), _mix(state ^ right), out=hashes[at : at + _ROWS_IN_CACHE])
    return hashes


def _as_words_or_text(values: pl.Series) -> pl.Series:
    dtype = values.dtype
    if dtype.is_nested() or dtype == pl.Object or isinstance(dtype, pl.BaseExtension):
        raise NotReusableError
    if dtype.is_float():
        numbers = values.cast(pl.Float64)
        return numbers.set(numbers.is_nan().fill_null(False), np.nan).set((numbers == 0).fill_null(False), 0.0)
    if dtype == pl.Binary:
        return values.bin.encode("hex")
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null, pl.Decimal, pl.Int128, pl.UInt128):
        return values.cast(pl.String)
    return values if dtype == pl.UInt64 else values.to_physical().cast(pl.Int64)


def _add_texts(state: Hashes, texts: pl.Series, salt: bytes) -> None:
    """Mix in each text's length, and then its bytes, eight at a time."""
    lengths = texts.str.len_bytes().to_numpy().astype(np.int64)
    joined = texts.str.join("").cast(pl.Binary).item() + bytes(8)
    state ^= lengths.view(np.uint64)
    _mix(state)
    if (length := int(lengths[0])) <= _LONGEST_BY_WORDS and (lengths == length).all():
        for at in range(0, length, 8):
            state ^= np.ndarray(len(state), "<u8", joined, at, (length,)) & _MASKS[min(8, length - at)]
            _mix(state)
        return
    starts = lengths.cumsum() - lengths
    for row in np.flatnonzero(lengths > _LONGEST_BY_WORDS):
        text = joined[starts[row] : starts[row] + lengths[row]]
        state[row] ^= np.frombuffer(hashlib.blake2b(text, digest_size=8, key=salt).digest(), "<u8")[0]
        lengths[row] = 0
    words: Hashes = np.ndarray(len(joined) - 7, "<u8", joined, 0, (1,))  # one that starts at each byte
    for at in range(0, int(lengths.max()), 8):
        rows = slice(None) if lengths.min() > at else np.flatnonzero(lengths > at)
        state[rows] = _mix(state[rows] ^ (words[starts[rows] + at] & _MASKS[np.minimum(lengths[rows] - at, 8)]))


def _mix(state: Hashes) -> Hashes:
    """Apply SplitMix64's finalizer, in place."""
    state ^= state >> np.uint64(30)
    state *= np.uint64(0xBF58476D1CE4E5B9)
    state ^= state >> np.uint64(27)
    state *= np.uint64(0x94D049BB133111EB)
    state ^= state >> np.uint64(31)
    return state
