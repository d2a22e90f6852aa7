"""Options that a message names. The library says which option; the interface in use says how it is written."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from dqdl.common.immutables import frozen

_FLAGS = {
    "folders": "map",
    "format": "input-format",  # --format is for output
    "null_values": "null-value",
    "parameters": "param",
    "references": "ref",
    "replace": "force",
    "ruleset_name": "ruleset",
    "types": "type",
}


@frozen
class Option:
    """An option by its Python name, perhaps with a value. In a string it is spelled for the interface in use."""

    name: str
    value: object = ...

    def __str__(self) -> str:
        return present_spelling()(self)

    @property
    def flag(self) -> str:
        flag = flag_name(self.name)
        if isinstance(self.value, bool):
            return f"--{'' if self.value else 'no-'}{flag}"
        if isinstance(self.value, Mapping):
            return shlex.join(word for key, value in self.value.items() for word in (f"--{flag}", f"{key}={value}"))
        return f"--{flag}" if self.value is ... else f"--{flag} {_WORDS.get(self.value, self.value)}"

    @property
    def with_flag(self) -> str:
        """The option as the interface in use spells it, and as a flag too if that differs."""
        return spelling if self.flag in (spelling := str(self)) else f"{spelling} ({self.flag})"

    @property
    def keyword(self) -> str:
        return f"{self.name}={self._literal}"

    @property
    def key(self) -> str:
        """The option as it is written in a job or workflow file."""
        return f"{self.name}: {self._literal}"

    @property
    def _literal(self) -> str:
        if isinstance(self.value, str):
            return repr(self.value) if '"' in self.value else f'"{self.value}"'
        return "..." if self.value is ... else str(self.value)


class Argument(Option):
    """An option of the command or call itself, which no job, workflow or script can set in its own words."""

    def __str__(self) -> str:
        return _interface.get()(self)


Spelling = Callable[[Option], str]
_Result = TypeVar("_Result")

_WORDS: dict[object, str] = {"": "none", '"': "'\"'", "'": '"\'"'}  # as a shell takes them


def as_flag(option: Option) -> str:
    return option.flag


def as_flag_and_keyword(option: Option) -> str:
    return f"{option.flag} ({option.keyword})"


def as_key(option: Option) -> str:
    return option.key


# A Python caller gets the flag too, since a message may be stored, and read where the command is used.
_interface: ContextVar[Spelling] = ContextVar("interface", default=as_flag_and_keyword)
_file: ContextVar[Spelling | None] = ContextVar("file", default=None)


@contextmanager
def spelled(spelling: Spelling, *, arguments: bool = False) -> Iterator[None]:
    """Have the messages that are made inside spell their options this way, and perhaps each `Argument` too."""
    outer, token = _interface.set(spelling if arguments else _interface.get()), _file.set(spelling)
    try:
        yield
    finally:
        _file.reset(token)
        _interface.reset(outer)


def present_spelling() -> Spelling:
    """Return the spelling in use, for work that goes on in another thread or process."""
    return _file.get() or _interface.get()


def interface_spelling() -> Spelling:
    """Return the spelling of an `Argument`, for another process that does this one's work."""
    return _interface.get()


def spelled_as_here(work: Callable[..., _Result]) -> Callable[..., _Result]:
    """Return the work for another thread, which would otherwise start with the default spelling.

    It is for work of its own. A copy of the whole context would also share this thread's connections and scratch files.
    """
    return spelled(interface_spelling(), arguments=True)(spelled(present_spelling())(work))


def flag_name(name: str) -> str:
    """Return an option's flag, less its dashes."""
    return _FLAGS.get(name, name.replace("_", "-"))
