"""Imports that wait for their first use: public names, and optional dependencies."""

import ast
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

from dqdl.errors import MissingExtraError


def lazy_exports(package: str) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Return a package's `__getattr__` and `__dir__`.

    Its public names are those that its `__init__.py` imports as `NAME as NAME`, which is also how type checkers know
    them. The imports under `if TYPE_CHECKING:` are made when the name is first used.
    """

    @cache
    def modules() -> dict[str, str]:
        tree = ast.parse(Path(str(sys.modules[package].__file__)).read_bytes())
        imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
        return {each.name: str(node.module) for node in imports for each in node.names if each.asname == each.name}

    def names() -> list[str]:
        return sorted(modules())

    def load(name: str) -> object:
        if name == "__all__":
            return names()
        if name not in modules():
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(modules()[name]), name)

    return load, names


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the imports of an extra, so that their failure says what to install."""
    try:
        yield
    except ImportError:
        raise MissingExtraError(feature, extra) from None
