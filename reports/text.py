"""Text that is safe on a terminal."""

_COLOURS = {"red": "31", "green": "32", "yellow": "33", "magenta": "35", "cyan": "36", "dim": "2", "bold": "1"}


def printable(text: str) -> str:
    """Control characters are spelled out, so that data cannot move the cursor, recolour or forge a line."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def paint(text: str, *styles: str) -> str:
    return f"\x1b[{';'.join(_COLOURS[style] for style in styles)}m{text}\x1b[0m"
