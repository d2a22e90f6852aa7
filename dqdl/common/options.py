"""Options that a message names. The library says which option; the interface in use says how it is written."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from dqdl.common.immutables import frozen

# `--format` is for output.
_FLAGS = {"format": "input-format", "null_values": "null-value", "references": "ref", "types": "type"}


@frozen
class Option:
    """An option by its Python name, perhaps with a value. In a string it is spelled for the interface in use."""

    name: str
    value: object = ...

    def __str__(self) -> str:
        return _spelling.get()(self)

    @property
    def flag(self) -> str:
        flag = flag_name(self.name)
        if isinstance(self.value, bool):
            return f"--{'' if self.value else 'no-'}{flag}"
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


Spelling = Callable[[Option], str]

_WORDS: dict[object, str] = {"": "none", '"': "'\"'", "'": '"\'"'}  # as a shell takes them


def as_flag_and_keyword(option: Option) -> str:
    return f"{option.flag} ({option.keyword})"


def as_key(option: Option) -> str:
    return option.key


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=as_flag_and_keyword)


@contextmanager
def spelled(spelling: Spelling) -> Iterator[None]:
    """Have the messages that are made inside spell their options this way."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


def present_spelling() -> Spelling:
    """Return the spelling in use, for work that goes on in another thread or process."""
    return _spelling.get()


def flag_name(name: str) -> str:
    """Return an option's flag, less its dashes."""
    return _FLAGS.get(name, name.replace("_", "-"))
