"""The nearest known name to a mistyped one."""

from collections.abc import Iterable, Sequence


def nearest(name: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_lower = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.lower(), by_lower, n=1, cutoff=0.7)
    return by_lower[matches[0]] if matches else None


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that there is no such thing, and offer the nearest name or else the first few."""
    names = list(known)
    if (guess := nearest(name, names)) is not None:
        return f'no {what} "{name}"; did you mean "{guess}"?'
    if not names:
        return f'no {what} "{name}"'
    return f'no {what} "{name}"; there {"is" if len(names) == 1 else "are"} {listed(names)}'


def listed(names: Sequence[str], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f'"{name}"' for name in names[:most]) + rest
