"""Plain words for text that the grammar refuses."""

from __future__ import annotations


def about_word(word: str) -> tuple[str, str]:
    return "text needs double quotes", f'write "{word}"'
