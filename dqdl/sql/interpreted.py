"""sqlglot's Spark parser as a class that can be extended. The compiled one of `sqlglot[c]` cannot."""

from __future__ import annotations

import builtins
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

import sqlglot
import sqlglot.parser

_PARSERS = ("sqlglot.parser", "sqlglot.parsers.hive", "sqlglot.parsers.spark2", "sqlglot.parsers.spark")


def _from_source() -> Any:
    """Run the source that lies beside the compiled modules, as copies that no other user of sqlglot sees."""
    copies: dict[str, ModuleType] = {}

    def importing(name: str, *context: Any, **options: Any) -> Any:
        module = copies.get(name) or builtins.__import__(name, *context, **options)
        if name == "sqlglot" and "sqlglot.parser" in copies:
            return SimpleNamespace(**vars(module) | {"parser": copies["sqlglot.parser"]})
        return module

    for name in _PARSERS:
        path = Path(sqlglot.__file__).parent.parent.joinpath(*name.split(".")).with_suffix(".py")
        module = ModuleType(name)
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": importing}
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        copies[name] = module
    return copies[_PARSERS[-1]].SparkParser


if TYPE_CHECKING or sqlglot.parser.__file__.endswith(".py"):
    from sqlglot.parsers.spark import SparkParser
else:
    SparkParser = _from_source()

__all__ = ["SparkParser"]
