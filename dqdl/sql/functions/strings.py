"""Functions of text. Positions count characters, from 1."""

from __future__ import annotations

import re
from collections.abc import Callable

import polars as pl

from dqdl.errors import RuleError
from dqdl.sql.functions.registry import call, function, kernel, per_row
from dqdl.sql.values.casts import cast
from dqdl.sql.values.coercion import ANY, coerced, unified
from dqdl.sql.values.terms import ConstantTerm, Term, apply, constant, refusing, rowwise
from dqdl.sql.values.types import BIGINT, BINARY, BOOLEAN, INT, STRING, array_of

_MAX_LENGTH = 10_000_000  # of a string that a function is asked to make
_SOUNDS = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "01230127022455012623017202", strict=True))

kernel("upper ucase", STRING, returns=STRING)(lambda text: text.str.to_uppercase())
kernel("lower lcase", STRING, returns=STRING)(lambda text: text.str.to_lowercase())
kernel("contains", STRING, returns=BOOLEAN)(lambda text, part: text.str.contains(part, literal=True))
kernel("startswith", STRING, returns=BOOLEAN)(lambda text, part: text.str.starts_with(part))
kernel("endswith", STRING, returns=BOOLEAN)(lambda text, part: text.str.ends_with(part))
kernel("octet_length", STRING, returns=INT)(lambda text: text.str.len_bytes())
kernel("bit_length", STRING, returns=INT)(lambda text: text.str.len_bytes() * 8)
kernel("left", STRING, INT, returns=STRING)(lambda text, count: text.str.head(count.clip(0)))
kernel("right", STRING, INT, returns=STRING)(lambda text, count: text.str.tail(count.clip(0)))
per_row("ascii", STRING, returns=INT)(lambda text: ord(text[0]) if text else 0)
per_row("chr char", BIGINT, returns=STRING)(lambda code: chr(code % 256) if code >= 0 else "")
function("space", INT)(lambda count: call("repeat", constant(" ", STRING), count))


@function("length len char_length character_length")
def length(value: Term) -> Term:
    if value.type == BINARY:
        return apply(INT, [value], lambda data: data.bin.size())
    text = coerced(value, STRING, "length()")
    return apply(INT, [text], lambda it: it.str.len_chars(), "CAST(length({}) AS INT)", operation=("length",))


@function("concat")
def concat(*parts: Term) -> Term:
    if parts and all(part.type.element for part in parts):
        arrays = unified(parts, "concat()")
        return apply(arrays[0].type, arrays, _concat_arrays)
    if parts and all(part.type == BINARY for part in parts):
        return apply(BINARY, parts, rowwise(lambda *pieces: b"".join(pieces), BINARY))
    texts = [coerced(part, STRING, "concat()") for part in parts] or [constant("", STRING)]
    return apply(STRING, texts, pl.concat_str, " || ".join("{}" for _ in texts), operation=("concat",))


def _concat_arrays(*arrays: pl.Expr) -> pl.Expr:
    return pl.when(pl.all_horizontal(array.is_not_null() for array in arrays)).then(pl.concat_list(arrays))


@function("concat_ws", STRING, ANY)
def concat_ws(separator: Term, *parts: Term) -> Term:
    """Join the values with a separator, leaving out nulls."""
    arrays = [part if part.type.element else call("array", coerced(part, STRING, "concat_ws()")) for part in parts]
    empty = constant([], array_of(STRING))
    return call(
        "array_join", concat(empty, *(call("coalesce", cast(array, empty.type), empty) for array in arrays)), separator
    )


@kernel("substring substr", STRING, INT, returns=STRING)
def substring(text: pl.Expr, position: pl.Expr, count: pl.Expr | None = None) -> pl.Expr:
    size = text.str.len_chars().cast(pl.Int64)
    start = pl.when(position < 0).then(size + position).otherwise((position.cast(pl.Int64) - 1).clip(0))
    kept = (size if count is None else start + count) - start.clip(0)
    return pl.when(kept.is_not_null()).then(text.str.slice(start.clip(0), kept.clip(0)))


def _trimming(side: str, strip: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> Callable[..., Term]:
    def build(first: Term, second: Term | None = None) -> Term:
        """Trim the text. With two arguments the characters come first; without them, only spaces are dropped."""
        text, characters = (second, first) if second else (first, constant(" ", STRING))
        operation = () if second else ("trim", side)
        return apply(
            text.type, [text, characters], lambda a, b: pl.when(b.is_not_null()).then(strip(a, b)), operation=operation
        )

    return build


function("trim", STRING)(_trimming("BOTH", lambda text, characters: text.str.strip_chars(characters)))
function("ltrim", STRING)(_trimming("LEADING", lambda text, characters: text.str.strip_chars_start(characters)))
function("rtrim", STRING)(_trimming("TRAILING", lambda text, characters: text.str.strip_chars_end(characters)))
function("btrim", STRING)(lambda text, characters=None: call("trim", *filter(None, [characters, text])))


@kernel("instr", STRING, returns=INT)
def instr(text: pl.Expr, part: pl.Expr) -> pl.Expr:
    before = text.str.splitn(part, 2).struct[0].str.len_chars()
    return (
        pl.when(part == "")
        .then(text.str.len_chars() * 0 + 1)
        .otherwise((before + 1) * text.str.contains(part, literal=True))
    )


@function("locate position", STRING, STRING, INT)
def locate(part: Term, text: Term, start: Term | None = None) -> Term:
    if start is None:
        return call("instr", text, part)
    search = rowwise(lambda part, text, start: 0 if start < 1 else text.find(part, start - 1) + 1 if part else 1, INT)
    return call("if", call("isnull", start), constant(0, INT), apply(INT, [part, text, start], search))


@function("replace", STRING)
def replace(text: Term, old: Term, new: Term | None = None) -> Term:
    new = new or constant("", STRING)
    if isinstance(old, ConstantTerm) and isinstance(new, ConstantTerm) and old.value and new.value is not None:
        return apply(STRING, [text], lambda column: column.str.replace_all(old.value, new.value, literal=True))
    return apply(
        STRING, [text, old, new], rowwise(lambda text, old, new: text.replace(old, new) if old else text, STRING)
    )


@per_row("translate", STRING, returns=STRING)
def translate(text: str, old: str, new: str) -> str:
    return text.translate({ord(char): new[at : at + 1] for at, char in reversed(list(enumerate(old)))})


@per_row("initcap", STRING, returns=STRING)
def initcap(text: str) -> str:
    def capital(char: str) -> str:
        return char.title() if len(char.title()) == 1 else char

    return " ".join(capital(word[:1]) + word[1:] for word in text.lower().split(" "))


def _bounded(size: int) -> int:
    if size > _MAX_LENGTH:
        raise RuleError(f"a function can make a string of at most {_MAX_LENGTH:,} characters")
    return max(size, 0)


def _padding(text: str, size: int, pad: str) -> str:
    missing = _bounded(size - len(text))
    return (pad * (missing // max(len(pad), 1) + 1))[:missing]


@per_row("lpad", STRING, INT, STRING, returns=STRING)
def lpad(text: str, size: int, pad: str = " ") -> str:
    return _padding(text, size, pad) + text[: max(size, 0)]


@per_row("rpad", STRING, INT, STRING, returns=STRING)
def rpad(text: str, size: int, pad: str = " ") -> str:
    return text[: max(size, 0)] + _padding(text, size, pad)


@per_row("repeat", STRING, INT, returns=STRING)
def repeat(text: str, count: int) -> str:
    return text * count if _bounded(len(text) * count) else ""


@function("reverse")
def reverse(value: Term) -> Term:
    if value.type.element:
        return apply(value.type, [value], lambda array: array.list.reverse())
    return apply(STRING, [coerced(value, STRING, "reverse()")], rowwise(lambda text: text[::-1], STRING))


@function("split_part", STRING, STRING, INT)
def split_part(text: Term, separator: Term, number: Term) -> Term:
    def part(text: pl.Expr, separator: pl.Expr, number: pl.Expr) -> pl.Expr:
        pieces = pl.when(separator == "").then(pl.concat_list(text)).otherwise(text.str.split(separator))
        piece = pieces.list.get(number - (number > 0), null_on_oob=True).fill_null("")
        known = text.is_not_null() & separator.is_not_null() & number.is_not_null()
        return refusing(pl.when(known).then(piece), known & (number == 0), STRING, "split_part() counts from 1, not 0")

    return apply(STRING, [text, separator, number], part, refuses=True)


@per_row("substring_index", STRING, STRING, INT, returns=STRING)
def substring_index(text: str, separator: str, count: int) -> str:
    if not separator or not count:
        return ""
    starts = [match.start() for match in re.finditer(f"(?={re.escape(separator)})", text)]
    if abs(count) > len(starts):
        return text
    return text[: starts[count - 1]] if count > 0 else text[starts[count] + len(separator) :]


@function("overlay", STRING, STRING, INT)
def overlay(text: Term, patch: Term, position: Term, count: Term | None = None) -> Term:
    one, size = constant(1, INT), length(patch)
    count = call("if", call("<", count, constant(0, INT)), size, count) if count else size
    head = call("substring", text, one, call("-", position, one))
    return concat(head, patch, call("substring", text, call("+", position, count)))


@per_row("find_in_set", STRING, returns=INT)
def find_in_set(word: str, words: str) -> int:
    items = words.split(",")
    return items.index(word) + 1 if word in items else 0


@function("elt", INT, STRING)
def elt(place: Term, first: Term, *rest: Term) -> Term:
    index = call("-", place, constant(1, INT))
    return call("get", call("array", first, *rest), index)


@per_row("levenshtein", STRING, returns=INT)
def levenshtein(left: str, right: str) -> int:
    previous = list(range(len(right) + 1))
    for row, ours in enumerate(left, 1):
        current = [row]
        for at, theirs in enumerate(right):
            current.append(min(previous[at + 1] + 1, current[at] + 1, previous[at] + (ours != theirs)))
        previous = current
    return previous[-1]


@per_row("soundex", STRING, returns=STRING)
def soundex(text: str) -> str:
    letters = [char.upper() if char.isascii() else "?" for char in text]
    if not letters or letters[0] not in _SOUNDS:
        return text
    code, last = letters[0], _SOUNDS[letters[0]]
    for letter in letters[1:]:
        if (sound := _SOUNDS.get(letter, "0")) != "7":  # H and W do not part two like sounds
            code += sound if sound not in ("0", last) else ""
            last = sound
    return code[:4].ljust(4, "0")


@per_row("luhn_check", STRING, returns=BOOLEAN)
def luhn_check(text: str) -> bool:
    if not text.isdecimal():
        return False
    return sum(sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(text))) % 10 == 0
