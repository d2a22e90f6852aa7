"""Names: finding a column by one, making repeated ones distinct, and suggesting the nearest."""

from collections.abc import Collection, Iterable, Sequence


def find_column(name: str, columns: Collection[str]) -> str | None:
    """Return the exact name, else the only one that differs in case; failing both, the same without backticks."""
    if name in columns:
        return name
    folded = name.casefold()
    alike = [column for column in columns if column.casefold() == folded]
    if len(alike) == 1:
        return alike[0]
    if len(name) > 2 and name[0] == name[-1] == "`":
        return find_column(name[1:-1].replace("``", "`"), columns)
    return None


def nearest(name: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_lower = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.lower(), by_lower, n=1, cutoff=0.7)
    return by_lower[matches[0]] if matches else None


def set_aside(name: str, reason: str) -> str:
    """Return the name for a column that must not be found by its own. `unknown` then gives the reason."""
    return f"{name} (not read: {reason})"


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that there is no such thing, and offer the nearest name or else the first few."""
    names = list(known)
    prefix = set_aside(name, "").removesuffix(")").casefold()
    for each in (each for each in names if each.casefold().startswith(prefix)):
        return f'the {what} "{name}" was not read, since {each[len(prefix) : -1]}'
    if (guess := nearest(name, names)) is not None:
        return f'no {what} "{name}"; did you mean "{guess}"?'
    if not names:
        return f'no {what} "{name}"'
    return f'no {what} "{name}"; there {"is" if len(names) == 1 else "are"} {listed(names)}'


def listed(names: Sequence[str], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f'"{name}"' for name in names[:most]) + rest


def distinct(written: Sequence[str], *, blank: str = "col{}", copy: str = "{}_{}") -> list[str]:
    """Return distinct names: a blank one is `col0`, `col1`... by position, and a repeat gains `_2`, `_3`..."""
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


def digest(*parts: object) -> str:
    """Return a name for these texts and numbers that does not show them. Workspaces hold such names."""
    import hashlib

    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
