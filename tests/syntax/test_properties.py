from hypothesis import given, settings
from hypothesis import strategies as st

from dqdl.errors import RulesetError
from dqdl.syntax.formatter import format_text
from dqdl.syntax.grammar import tokenize
from dqdl.validation import parse
from tests.syntax.trees import rulesets

SAMPLE = """Metadata = { "Version": "1.0" } states = ["a", NULL] key = "id" DefaultLabels = ["on_fail"="warn"]
Rules = [
    (IsUnique $key where "a > 1") or ((ColumnValues "s" in $states with threshold > avg(last(3)) - 2 * 0.1)
        and (ColumnValues "d" between "2024-01-01" and (now() - 3 days))) labels=["k"="v"],
    FileSize "in/" > 5 MB with recentFiles = 2 with filterOrder = ["recentFiles"], ColumnValues s matches "a+"
]
Analyzers = [ Distribution "x" with bins = 10, rebin = false, RowCount ]
"""
WORDS = [str(token) for token in tokenize(SAMPLE)]
JUNK = ['"', "'", "\\", "%", "//", "#", "\n", "\0", "é", ".5", "1e3", "-", "not", "hour", "\ufeff", "9" * 500]


def parses_or_is_refused(text):
    try:
        ruleset = parse(text)
    except RulesetError as error:
        assert error.diagnostics
        assert all(0 <= each.span.start <= each.span.end <= len(text) for each in error.diagnostics)
    else:
        assert parse(str(ruleset)) == ruleset


def comments(text):
    return [str(token) for token in tokenize(text) if token.type == "COMMENT"]


@settings(max_examples=120)
@given(rulesets)
def test_print_then_parse_is_the_identity(ruleset):
    assert parse(str(ruleset)) == ruleset


@settings(max_examples=150)
@given(st.text() | st.lists(st.sampled_from(WORDS + JUNK)).map(" ".join))
def test_any_text_gives_a_ruleset_or_a_ruleset_error(text):
    parses_or_is_refused(text)
    parses_or_is_refused(f"Rules = [ {text} ]")


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(WORDS)), st.integers(0, 2), st.sampled_from(["", *WORDS, *JUNK]))))
def test_mutated_text_gives_a_ruleset_or_a_ruleset_error(edits):
    words = list(WORDS)
    for at, removed, inserted in edits:
        words[at : at + removed] = [inserted]
    parses_or_is_refused(" ".join(words))


@settings(max_examples=60)
@given(rulesets, st.randoms(use_true_random=True))
def test_formatting_keeps_meaning_and_comments_and_settles(ruleset, random):
    gaps = [" "] * 12 + ["\n", "\n\n\n", "\t", " # c{}\n", "\n# c{}\n", "\n\n# c{}\n\n"]
    text = "".join(
        random.choice(gaps).format(at) + ("," * (token == "]" and random.random() < 0.3)) + token
        for at, token in enumerate(tokenize(str(ruleset)))
    )
    formatted = format_text(text, parse(text))
    assert parse(formatted) == ruleset
    assert comments(formatted) == comments(text)
    assert format_text(formatted, ruleset) == formatted


@settings(max_examples=30)
@given(rulesets)
def test_printed_text_is_already_formatted(ruleset):
    assert format_text(str(ruleset), ruleset) == str(ruleset)
