"""Columns by their names, and names and expressions as parts of a query."""

from collections.abc import Iterable

from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import find_column, unknown
from dqdl.sources.table import Table


def column_named(table: Table, name: str) -> str:
    """Names ignore case where that leaves no doubt."""
    if (found := find_column(name, table.columns)) is None:
        raise RefusalError(f"its input has {unknown('column', name, table.columns)}")
    return found


def require_distinct(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise RefusalError(f'two columns would be named "{name}"')
        seen.add(name)


def identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def enclosed(expression: str) -> str:
    """Return a parsed expression in parentheses, which a comment or semicolon at its end cannot reach past."""
    return f"({expression.rstrip().rstrip(';')}\n)"
