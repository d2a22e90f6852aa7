"""Immutable dataclasses that are cheap to define."""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

_Class = TypeVar("_Class", bound=type)


@overload
def frozen(cls: _Class, /) -> _Class: ...
@overload
def frozen(*, eq: bool = True, kw_only: bool = False) -> Callable[[_Class], _Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    """Stand for `dataclass(frozen=True)`, which compiles six methods for each class and so slows every start.

    Here only `__init__` is compiled. The other methods are shared.
    """
    if cls is None:
        return partial(frozen, eq=eq, kw_only=kw_only)
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` makes one of the signature, which is as slow
    dataclass(cls, eq=False, repr=False, kw_only=kw_only)
    cls.__setattr__, cls.__delattr__ = _set_once, _refuse
    if cls.__repr__ is object.__repr__:
        cls.__repr__ = _describe
    if eq:
        names = [each.name for each in fields(cls) if each.compare]
        # Always a tuple, in which a NaN equals itself.
        key = attrgetter(*names) if len(names) > 1 else partial(_values, names)
        cls.__eq__ = lambda self, other: key(self) == key(other) if type(other) is type(self) else NotImplemented
        cls.__hash__ = lambda self: hash(key(self))
    return cls


def _values(names: list[str], record: object) -> tuple[object, ...]:
    return (getattr(record, names[0]),) if names else ()


def _set_once(self: Any, name: str, value: object) -> None:
    """A plain subclass may have attributes of its own, as that of a frozen dataclass may."""
    declared = type(self).__dict__.get("__dataclass_fields__")
    if name in (held := self.__dict__) or (declared is not None and name not in declared):
        _refuse(self, name)
    held[name] = value


def _refuse(self: object, name: str) -> None:
    raise FrozenInstanceError(f"cannot change field {name!r}")


def _describe(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
