"""The quickest proof that a block's lines are regular rows. Each sort of byte becomes a bitmap, 64 bits to a word."""

import numpy as np
from numpy.typing import NDArray

Bitmap = NDArray[np.uint64]

_QUOTE, _LINE_FEED, _RETURN = b'"\n\r'


def count_lines_as_rows(block: bytes, separator: int, separators_per_row: int) -> int | None:
    """Return the number of lines, if each is a row with so many separators, some value and standard quotes."""
    if not block.endswith(b"\n"):
        return None
    codes = np.frombuffer(block, np.uint8)
    feeds, separators = _packed(codes == _LINE_FEED), _packed(codes == separator)
    marks = feeds | separators
    if _RETURN in block:
        marks |= (returns := _packed(codes == _RETURN))
        if (_next_bytes(returns) & ~feeds).any():
            return None
    if _QUOTE in block:
        inside = _between(quotes := _packed(codes == _QUOTE))
        marks |= quotes
        may_open = _next_bytes(marks)
        may_open[0] |= 1
        if ((feeds & inside) | (quotes & inside & ~may_open) | (_next_bytes(quotes & ~inside) & ~marks)).any():
            return None
        separators &= ~inside
    ends = _places(feeds)
    is_regular = (_in_each_line(separators, ends) == separators_per_row).all() and _in_each_line(~marks, ends).all()
    return len(ends) if is_regular else None


def _packed(flags: NDArray[np.bool_]) -> Bitmap:
    words = np.zeros(-(-len(flags) // 64), "<u8")
    words.view(np.uint8)[: -(-len(flags) // 8)] = np.packbits(flags, bitorder="little")
    return words


def _places(bits: Bitmap) -> NDArray[np.intp]:
    """Return where the set bits are. Unless a line is shorter than eight bytes, each lies in a byte of its own."""
    octets = bits.view(np.uint8)
    found = octets[at := np.flatnonzero(octets != 0)]
    if (found & (below := found - np.uint8(1))).any():
        return np.flatnonzero(np.unpackbits(octets, bitorder="little"))
    return np.asarray(8 * at + np.bitwise_count(below))


def _next_bytes(bits: Bitmap) -> Bitmap:
    moved: Bitmap = bits << np.uint64(1)
    moved[1:] |= bits[:-1] >> 63
    return moved


def _between(quotes: Bitmap) -> Bitmap:
    """Return the bytes from each opening quote up to the next quote, which is a running parity."""
    parity = quotes.copy()
    for distance in (1, 2, 4, 8, 16, 32):
        parity ^= parity << distance
    parity[1:] ^= -np.bitwise_xor.accumulate(parity[:-1] >> 63)
    return parity


def _in_each_line(bits: Bitmap, ends: NDArray[np.intp]) -> NDArray[np.int32]:
    word, bit = ends >> 6, (ends & 63).astype(np.uint64)
    before_ends = np.bitwise_count(bits).cumsum(dtype=np.int32)[word] - np.bitwise_count(bits[word] >> bit)
    return np.asarray(np.diff(before_ends, prepend=0))
