"""Whatever part of Glue is not here says so by name. Nothing is passed over."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from dqdl.errors import UsageError


class NotSupportedError(UsageError, AttributeError):
    def __init__(self, what: str) -> None:
        super().__init__(f"dqdl does not support {what} in Glue scripts")


class Partial:
    """A class of Glue's of which only some members exist."""

    def __getattr__(self, name: str) -> NoReturn:
        raise NotSupportedError(f"{type(self).__name__}.{name}")


class Options:
    """Options as scripts write them: names in any case, and true and false also as text."""

    def __init__(self, what: str, given: Mapping[str, Any] | None, known: Iterable[str]) -> None:
        self._given = {name.lower(): value for name, value in (given or {}).items()}
        allowed = set(map(str.lower, known))
        if unknown := [name for name in given or () if name.lower() not in allowed]:
            raise NotSupportedError(f'the option "{unknown[0]}" of {what}')
        self._what = what

    def get(self, name: str, default: Any = None) -> Any:
        return self._given.get(name.lower(), default)

    def required(self, name: str) -> Any:
        if not (value := self.get(name)):
            raise UsageError(f'{self._what} needs the option "{name}"')
        return value

    def flag(self, name: str, *, default: bool = False) -> bool:
        return self.choice(name, *(("true", "false") if default else ("false", "true"))) == "true"

    def choice(self, name: str, *choices: str) -> str:
        """Return one of the choices, in lower case. The first is the default."""
        if (value := str(self.get(name, choices[0])).lower()) not in choices:
            raise NotSupportedError(f'"{self.get(name)}" for the option "{name}" of {self._what}')
        return value
