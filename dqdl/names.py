"""How a name in a rule finds its column."""

from collections.abc import Collection


def find_column(name: str, columns: Collection[str]) -> str | None:
    """The exact name, else the only one that differs in case; failing both, the same without backticks."""
    if name in columns:
        return name
    folded = name.casefold()
    alike = [column for column in columns if column.casefold() == folded]
    if len(alike) == 1:
        return alike[0]
    if len(name) > 2 and name[0] == name[-1] == "`":
        return find_column(name[1:-1].replace("``", "`"), columns)
    return None
