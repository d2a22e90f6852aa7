"""Java's regular expressions (java.util.regex, Java 17) without Java.

A pattern is parsed into a tree, which is then written for the engine that runs it. Expressions for Polars are in
`dqdl.regexes.columns`. Every parse of a ruleset imports this module, so it loads the rest only on use.
"""

from __future__ import annotations


def validate(pattern: str) -> None:
    """Raise RegexError if Java would refuse the pattern, or if it is too long or too deeply nested."""
    from dqdl.regexes.parser import parse

    parse(pattern)


def search(pattern: str, text: str) -> bool:
    """Whether the pattern is found anywhere in the text. Raises RuleError if it runs away."""
    from dqdl.regexes.matcher import is_found

    return is_found(pattern, text)
