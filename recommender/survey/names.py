"""What the usual conventions for column names suggest."""

from __future__ import annotations

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LABELS = re.compile(r"id|uuid|guid|key|pk|fk|code|no|nr|ref|sku|zip|zipcode|postcode|phone|ssn|isbn|flight|nbr")
_RUN_ON_ID = re.compile(r"[a-z]{4,}(?<!val)(?<!liqu)(?<!pa)(?<![aeiou]r)id|(user|order|customer|[a-z]{3,}er)id")
_PARTICIPLE = re.compile(r"[a-z]+ed|sold|built|born|paid|sent|due")  # as in month_sold
_ORDINALS = ("number", "num", "no", "nr", "nbr")
_CALENDAR = {
    "year": (1000, 2999),
    "yr": (0, 2999),
    "quarter": (1, 4),
    "month": (0, 12),
    "mo": (0, 12),
    "week": (0, 54),
    "weekday": (0, 7),
    "dow": (0, 7),
    "day": (0, 100_000),
    "hour": (0, 24),
    "minute": (0, 60),
    "date": (0, float("inf")),
    "timestamp": (0, float("inf")),
}
_PERSONAL = re.compile(
    r"(first|last|full|given|middle|sur|fore|nick|user)?names?|e?mail|(tele)?phone|mobile|tel|fax|address|addr|street"
    r"|ssn|passport|iban|password|passwd|secret|token|login|ip|dob|birthdate|birthday|initials"
    r"|nino|nhs|mrn|pin|plate|vin|imei|badge|cvv"
)
_PEOPLE = re.compile(
    r"by|user|owner|author|manager|employee|customer|client|patient|person|contact|agent|rep|assignee|driver|doctor"
    r"|student|teacher|member|player|buyer|seller|sender|recipient|salesperson|clerk|cashier|operator"
    r"|inspector|officer|technician|nurse|reviewer|approver|observer|interviewer|supervisor|analyst|editor"
)
_SORTS = re.compile(
    r"type|kind|category|status|state|stage|phase|level|grade|tier|size|colou?r|method|mode|channel|segment|reason"
    r"|result|brand|product|unit|currency|language|continent|country|region|county|district|city|species|genre"
    r"|genus|taxon|taxa|breed|variety|style|material|shape|format|condition|diagnosis|disease|department|industry"
    r"|sector|platform|device|browser|plan|action|event|outcome|priority|severity|rating|purpose|gender|sex"
    r"|race|ethnicity|[a-z]*class|classification|education|occupation|cause|offen[cs]e|sport|province|borough"
)
_POSTCODE = re.compile(r"zip|zipcode|postcode|postal|postalcode")


def words(name: str) -> list[str]:
    """Split a name into words: `orderDate`, `ORDER_DATE` and `Order date` all give order, date."""
    return [word.lower() for word in _WORD.findall(name)] or [""]


def suggests_label(name: str) -> bool:
    """Whether its numbers would name things, not measure them."""
    parts = words(name)
    is_numbered = parts[-1] == "number" and len(parts) > 1 and parts[0] not in ("total", "mean", "average")
    return parts[0] == "id" or is_numbered or any(pattern.fullmatch(parts[-1]) for pattern in (_LABELS, _RUN_ON_ID))


def calendar_part(name: str) -> str:
    """Return the part of a date or time that the column is named for, or nothing."""
    parts = words(name)
    if parts[1:] and parts[-1] in _ORDINALS:  # as in fiscal_year_number
        parts.pop()
    leads = parts[1:2] in (["of"], ["id"]) or (parts[0] != "day" and _PARTICIPLE.fullmatch(parts[-1]))
    part = parts[0] if leads else parts[-1]
    return part if part in _CALENDAR and "per" not in parts else ""


def calendar_range(name: str) -> tuple[float, float] | None:
    """Return the numbers that the column could hold, if it is named for a part of a date or time."""
    return _CALENDAR.get(calendar_part(name))


def may_refer(column: str, table: str, key: str) -> bool:
    """Whether a column has the name of another table's key, or of that table."""
    ours, theirs = "".join(words(column)), "".join(words(key))
    stem = "".join(words(table.rpartition(".")[2])).removesuffix("s")[:4]
    return (ours == theirs and ours not in ("", "id")) or (bool(stem) and stem in ours)


def suggests_postcode(name: str) -> bool:
    return any(map(_POSTCODE.fullmatch, words(name)))


def suggests_sort(name: str) -> bool:
    """Whether it says what sort of thing or place a row is about, which no person's name would."""
    parts = words(name)
    return bool(_SORTS.fullmatch(parts[0] if parts[1:2] == ["of"] else parts[-1]))


def suggests_person(name: str) -> bool:
    parts = words(name)
    return any(map(_PERSONAL.fullmatch, parts)) or bool(_PEOPLE.fullmatch(parts[-1]))
