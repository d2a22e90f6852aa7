"""Whether a table starts with a header, and how many rows that takes."""

from __future__ import annotations

import re
from itertools import zip_longest

from dqdl.sources.delimited.row_profile import RowProfile
from dqdl.sources.delimited.rows import Appearance, Row, look
from dqdl.sources.inference.inferred_columns import FILLER

_MAX_HEADER_ROWS = 4
_MAX_UNIT_LENGTH = 40
_MIN_FURTHER_NAMES = 3
_MIN_ROWS_OF_PROOF = 3

_HEX_DIGITS = re.compile("[0-9A-Fa-f]+")
_SERIAL_DIGITS = re.compile("[0-9]{2,}")
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+\.[\w.]+|(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")  # mail, or a UUID
USUAL_NAME = re.compile(r"(?i:(?:\w+[_ ])?(?:id|name))|[a-z]+(?:Id|ID|Name)")
_CODE = re.compile("[0-9@]")
_UNDERLINE = re.compile(r" *(?:-{3,}|={3,}) *")
_SYMBOL = r"[kMGmcdhµμunp]?(?:m|s|g|l|L|V|A|W|Wh|Hz|Pa|N|J|K|S|mol|bar|Ohm|Ω|eV)|h|d|dBm?|rpm|pp[mb]|psi|ft|in|lbs?"
_UNIT_WORD = (
    r"sec(?:ond)?s?|min(?:ute)?s?|hours?|hrs?|days?|years?|volts?|amp(?:ere)?s?|met(?:er|re)s?|counts?|cps|a\.u\."
    r"|units?|percent|number|thousands?|millions?|tonnes?|celsius|kelvin|deg(?:rees?)? ?[cfk]?|eur|usd|gbp|utc"
    r"|persons|dollars|[ymdhs]{2,4}(?:[-/:. ][ymdhs]{2,4})+"
)
_UNIT = re.compile(
    rf"[(\[].*[)\]]|[£$€%°‰](?:[^0-9]{{0,10}}|'?000s?)|'000s?|(?:(?:{_SYMBOL})(?:\^?-?[23²³1])?(?:[/*·. ]|$))+"
    rf"|(?i:{_UNIT_WORD})"
)


def is_header(row: Row, shape: RowProfile) -> bool:
    """Whether to take the first row for a header. Among words alone it is taken for one, as most files have one."""
    if shape.is_names(row):
        return True
    has_null_words = any(at < len(row.fields) and row.fields[at].strip() for at in shape.looks)
    words = (at for at, field in enumerate(row.fields) if look(field) == Appearance.WORDS)
    has_address = any(map(_ADDRESS.fullmatch, row.values))
    is_bare_row = bool(shape.looks) and row.extent == 1
    return not (has_null_words or has_address or is_bare_row or all(_is_like_column(row, at, shape) for at in words))


def is_evident(header: Row, data: list[Row], shape: RowProfile) -> bool:
    """Whether anything shows that this row is a header: its words, or a form that the values below do not have."""
    if any(map(USUAL_NAME.fullmatch, header.values)):
        return True
    if shape.is_names(header):
        return not _may_be_bad_row(header, shape)
    columns = zip_longest(*(row.fields for row in (header, *data)), fillvalue="")
    forms = [[_form(cell) for cell in map(str.strip, column) if cell] for column in columns if column[0].strip()]
    unlike = sum(len(each) > _MIN_ROWS_OF_PROOF and len(set(each[1:])) == 1 < len(set(each)) for each in forms)
    return 3 * unlike >= len(header.values)


def _may_be_bad_row(row: Row, shape: RowProfile) -> bool:
    """Whether the words above numbers may be odd values, as in `Smith,pending` above `Jones,6`."""
    agreeing, differing = shape.agreement(row)
    if agreeing or differing != 1:
        return 0 < agreeing <= differing
    cells = {at: cell for at, field in enumerate(row.fields[: shape.length]) if (cell := field.strip())}
    odd = next(cells[at] for at in cells if at in shape.looks and look(cells[at]) != Appearance.MISSING)
    # The names of a header are written alike, and each value of a row as its column is.
    others = [(_form(cells[at]), at) for at in cells if at not in shape.looks]
    fits = [_form(odd) != form == _form(shape.typical[-1].fields[at].strip()) for form, at in others]
    return bool(FILLER.fullmatch(odd)) or (odd.islower() and bool(fits) and all(fits))


def _form(cell: str) -> tuple[bool, bool]:
    return bool(_CODE.search(cell)), cell[:1].isupper()


def _is_like_column(row: Row, at: int, shape: RowProfile) -> bool:
    """Whether a cell recurs below, but for its digits, as `0.5 ms`, `0xA0` and `X001` do."""
    cell = row.fields[at].strip()
    digits = _HEX_DIGITS if cell.lstrip("+-")[:1].isdigit() else _SERIAL_DIGITS
    below = (each.fields[at].strip() for each in shape.typical if each.fields != row.fields and at < len(each.fields))
    return digits.sub("0", cell) in (digits.sub("0", each) for each in below)


def header_rows(table: list[Row], shape: RowProfile) -> int:
    count = 1
    while count < min(len(table) - 1, _MAX_HEADER_ROWS) and _continues(table[:count], table[count], shape):
        count += 1
    # Where rows of words go on below, those above them are no more a part of the header than they are.
    goes_on = count > 1 and table[count].is_words and adds_to_names(table[1], shape)
    return 1 if goes_on else count


def adds_to_names(row: Row, shape: RowProfile) -> bool:
    """Whether a later row of a header holds more of the names, and not their units or a line under them."""
    return not is_units(row, shape) and not all(map(_UNDERLINE.fullmatch, row.fields))


def is_units(row: Row, shape: RowProfile) -> bool:
    if shape.agreement(row)[0]:
        return False
    cells = {at: field.strip() for at, field in enumerate(row.fields) if field.strip() not in ("", "-")}
    units = sum(at in shape.looks and is_unit(cell) for at, cell in cells.items())
    share = 3 if cells.keys() <= shape.looks.keys() else 2
    return share * units > len(cells)


def is_unit(cell: str) -> bool:
    return (
        len(cell) < _MAX_UNIT_LENGTH and look(cell.strip("()[]")) != Appearance.NUMBER and bool(_UNIT.fullmatch(cell))
    )


def _continues(header: list[Row], row: Row, shape: RowProfile) -> bool:
    """Whether the row is a further row of the header. Words in place of numbers are not enough: bad rows have them."""
    if all(map(_UNDERLINE.fullmatch, row.fields)):
        return True
    if row.is_apart_from(header[-1]) or not shape.is_names(row):
        return False
    if is_units(row, shape):
        return True
    if not row.is_words or shape.agreement(row)[1] < 2:
        return False
    if len(header) > 1 and not row.fields[0].strip():
        return True
    if row.values != header[0].values and _names_every_column(row, shape):
        return True
    names = [" ".join(each.fields[at].strip() for each in header if at < len(each.fields)) for at in sorted(shape.used)]
    return len(set(names)) < len(names) or not all(name.strip() for name in names[1:])


def _names_every_column(row: Row, shape: RowProfile) -> bool:
    is_full = len(set(row.values)) == len(row.values) >= len(shape.used)
    has_data = any(_is_like_column(row, at, shape) for at in range(len(row.fields)) if at in shape.used)
    return is_full and not has_data and shape.agreement(row)[1] >= _MIN_FURTHER_NAMES
