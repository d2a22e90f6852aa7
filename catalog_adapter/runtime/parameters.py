"""Parameters, paths and the small values of a job file."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from catalog_adapter.catalog.connections import SECRET_WORDS, holds_secret
from catalog_adapter.runtime.advice import Action, Message
from catalog_adapter.runtime.document import Mistakes, Place
from catalog_adapter.runtime.validator import Section, suggestion
from dqdl.common.names import unknown
from dqdl.errors import UsageError

Value = str | int | float | Decimal | bool

PARAMETER = re.compile(r"\$\{([^}]*)\}")
_URI = re.compile(r"[\w+.:-]{2,}:/")
_DATABASE_FILE = re.compile(r"(sqlite|duckdb):///(?!/)([^?]+)(.*)", re.DOTALL)
_SECRET_NAME = re.compile(rf"(?:{SECRET_WORDS})s?$", re.IGNORECASE)
_BEFORE_PASSWORD = re.compile(r"://[^:/]*:")
_BEFORE_SECRET = re.compile(rf"(?:{SECRET_WORDS})\w{{0,64}}=[^&;]*$", re.IGNORECASE)
_PLAIN = re.compile(r"true|false|[0-9]{4}-[01][0-9](?:-[0-3][0-9](?:[T ][0-9:.]{2,18}(?:Z|[+-][0-9:]{2,5})?)?)?")
_LONGEST_URI = 2048
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_FOR_EVER = 1e9  # thirty years; timers and dates overflow on much more


def bind(declared: Mapping[str, Value | None], given: Mapping[str, Value], owner: str = "job") -> dict[str, Value]:
    """Text that is given for a parameter takes the type of its default."""
    for name in given.keys() - declared.keys():
        raise UsageError(f"the {owner} has {unknown('parameter', name, declared)}")
    bound = {}
    for name, default in declared.items():
        if (value := given.get(name, default)) is None:
            option = Action("parameters", {name: "VALUE"})
            raise UsageError(Message.of(f'the parameter "{name}" has no default; give it with ', option))
        bound[name] = _like(default, value, name) if isinstance(value, str) else value
    return bound


def _like(default: Value | None, text: str, name: str) -> Value:
    if default is None or isinstance(default, str):
        return text
    if isinstance(default, bool):
        if text.lower() not in ("true", "false"):
            raise UsageError(f'the parameter "{name}" takes true or false')
        return text.lower() == "true"
    if not re.fullmatch(r"-?[0-9]{1,19}(\.[0-9]{1,18})?", text):
        raise UsageError(f'the parameter "{name}" takes a number, as its default is one')
    return Decimal(text) if "." in text else int(text)


def as_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_plain(value: Value, default: Value | None) -> bool:
    """Return whether a value cannot be a secret: it is the default, a date, a switch, or a number like the default."""
    is_number = isinstance(default, int | float | Decimal) and not isinstance(value, str)
    return value == default or is_number or bool(_PLAIN.fullmatch(as_text(value)))


def shown_parameters(text: str, values: Mapping[str, Value]) -> set[str]:
    """Return the parameters that the text writes into a path or a name, where a run's record shows them anyway."""
    return set(PARAMETER.findall(text)) - secret_parameters(text, values)


def secret_parameters(text: str, values: Mapping[str, Value]) -> set[str]:
    """Return the parameters that are named like a secret, hold one, or stand in the place of one in the text."""
    texts = {name: as_text(value) for name, value in values.items()}
    found = {name for name in texts if _SECRET_NAME.search(name) or holds_secret(texts[name])}
    for word in text.split():
        for place in PARAMETER.finditer(word):
            upto = PARAMETER.sub(
                lambda each: texts.get(each[1], ""), word[max(0, place.start() - _LONGEST_URI) : place.end()]
            )
            if _BEFORE_SECRET.search(upto) or ("@" in word[place.end() :] and _BEFORE_PASSWORD.search(upto)):
                found.add(place[1])
    return found


class Filler:
    """Reads text in which ${name} stands for a parameter."""

    def __init__(self, folder: Path, parameters: Mapping[str, Value], mistakes: Mistakes) -> None:
        self.folder, self.parameters, self.mistakes = folder, parameters, mistakes
        self.used: set[str] = set()
        self._pasted: list[str] = []
        self._passed_on: list[str] = []

    def text(self, section: Section, key: str) -> str | None:
        return self.filled(section[key], section.at(key)) if key in section else None

    def filled(self, text: str, place: Place) -> str:
        for name in PARAMETER.findall(text):
            self.require_parameter(name, place)
        self._pasted.append(text)
        return PARAMETER.sub(lambda found: as_text(self.parameters.get(found[1], "")), text)

    def passed_on(self, section: Section, key: str) -> str:
        """Return text that becomes a parameter of something else, and so need not be a path or a name."""
        text = self.filled(section[key], section.at(key))
        self._passed_on.append(self._pasted.pop())
        return text

    def shown(self) -> set[str]:
        return shown_parameters(" ".join(self._pasted), self.parameters)

    def secrets(self) -> set[str]:
        return secret_parameters(" ".join([*self._pasted, *self._passed_on]), self.parameters)

    def require_parameter(self, name: str, place: Place) -> None:
        self.used.add(name)
        if name not in self.parameters:
            advice = suggestion(name, list(self.parameters), "parameters") or 'declare it under "parameters"'
            self.mistakes.add(place, f'unknown parameter "{name}"', advice)

    def location(self, written: str, place: Place) -> str:
        """Return a URI as it is, or a path made absolute from the file's folder."""
        text = self.filled(written, place)
        if not text.strip():
            self.mistakes.add(place, "this path is empty")
        if (uri := _DATABASE_FILE.fullmatch(text)) and os.path.exists(self.folder / uri[2]):  # noqa: PTH110
            return f"{uri[1]}:///{self.folder / uri[2]}{uri[3]}"
        if _URI.match(text):
            return text
        return os.path.normpath(self.folder / os.path.expanduser(text))  # noqa: PTH111  (Path's raises on "~a.csv")


def names(value: str | Sequence[str] | None) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value or ())


def seconds(duration: str | float | Decimal) -> float:
    """Return a duration in seconds. A bare number is in minutes, as in Glue."""
    count, unit = (duration[:-1], duration[-1]) if isinstance(duration, str) else (duration, "m")
    return min(float(count) * _SECONDS[unit], _FOR_EVER)


def share(written: str | float | Decimal) -> Fraction:
    return Fraction(Decimal(written[:-1])) / 100 if isinstance(written, str) else Fraction(str(written))
