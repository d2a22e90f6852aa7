"""Column names for a source that may repeat one or leave it blank."""

from collections.abc import Sequence


def distinct(written: Sequence[str], *, blank: str = "col{}", copy: str = "{}_{}") -> list[str]:
    """A column with no name is `col0`, `col1`... by its position; a repeated name gains `_2`, `_3`..."""
    taken = set(written)
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for position, own in enumerate(written):
        name = stem = own or blank.format(position)
        while name in names or (name != own and name in taken):
            copies[stem] = copies.get(stem, 1) + 1
            name = copy.format(stem, copies[stem])
        names[name] = None
    return list(names)
