"""Our answers in the shape of Java's, as Oracle.java prints them."""

from pathlib import Path

import polars as pl

from dqdl.errors import RegexError
from dqdl.regexes import columns, search, validate
from dqdl.regexes.parser import parse

RECORDED = Path(__file__).with_name("java_answers.jsonl.gz")


def is_valid(pattern):
    try:
        validate(pattern)
    except RegexError:
        return False
    return True


def disagreements(pattern, java):
    """Each operation and text on which we depart from Java's answers for a valid pattern."""
    texts, whole, groups, replaced, pieces = zip(*java, strict=True)
    found = [bool(each) for each in groups]
    text, last = pl.col("text"), parse(pattern).group_count
    operations = {
        "whole": (columns.matches(text, pattern, whole=True), whole),
        "found": (columns.matches(text, pattern, whole=False), found),
        "extract": (columns.extract(text, pattern, last), [each[0] if each else None for each in groups]),
        "extract_all": (columns.extract_all(text, pattern, last), groups),
        "count": (columns.count(text, pattern), [len(each) for each in groups]),
        "replace_all": (columns.replace_all(text, pattern, "<$0>"), replaced),
        "split": (columns.split(text, pattern), pieces),
    }
    table = pl.DataFrame({"text": texts}).select(**{name: expr for name, (expr, _) in operations.items()})
    results = {name: (table[name].to_list(), expected) for name, (_, expected) in operations.items()}
    results["search"] = ([search(pattern, each) for each in texts], found)
    return [
        (name, each, ours, theirs)
        for name, both in results.items()
        for each, ours, theirs in zip(texts, *both, strict=True)
        if ours != theirs
    ]
