import polars as pl
import pytest

from dqdl.errors import RuleError
from dqdl.regexes import columns
from dqdl.regexes.matcher import Matcher

TEXT = pl.col("text")
PREFIXES = pytest.mark.parametrize("prefix", ["", "(?=)"], ids=["native", "backtracking"])


def run(expr, *values):
    table = pl.LazyFrame({"text": values}, schema={"text": pl.String})
    return table.select(expr).collect(engine="streaming").to_series().to_list()


@pytest.fixture
def backtracked(monkeypatch):
    """The values that reach the backtracking matcher's search."""
    seen, find = [], Matcher.find
    monkeypatch.setattr(Matcher, "find", lambda self, text: seen.append(text) or find(self, text))
    return seen


@pytest.mark.parametrize("pattern", ["(a)", "(?=a)(a)", r"\b(a)"])
@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        (lambda pattern: columns.matches(TEXT, pattern, whole=True), False),
        (lambda pattern: columns.extract(TEXT, pattern, 1), "a"),
        (lambda pattern: columns.extract_all(TEXT, pattern, 1), ["a"]),
        (lambda pattern: columns.replace_all(TEXT, pattern, "b"), "é b"),
        (lambda pattern: columns.split(TEXT, pattern), ["é ", ""]),
        (lambda pattern: columns.count(TEXT, pattern), 1),
    ],
)
def test_null_gives_null(operation, expected, pattern):
    expr = operation(pattern)
    assert run(expr, None, "é a", None, "é a") == [None, expected, None, expected]
    assert run(expr, None, None) == [None, None]
    assert run(expr) == []


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(
    "pattern", ["^[a-z0-9.]+@[a-z0-9.]+[.][a-z]+$", "^.*$", "^[^,]+$", r"(?i)^(a|b)\s*$", r"^\p{L}+$|^\d{3}$"]
)
def test_plain_patterns_never_leave_polars(pattern, whole):
    assert "python" not in str(columns.matches(TEXT, pattern, whole=whole))


def test_only_doubtful_values_are_backtracked(backtracked):
    assert run(columns.extract(TEXT, "(a+)$", 1), "ba", "baa\n", "b") == ["a", "aa", None]
    assert backtracked == ["baa\n"]


def test_each_distinct_value_of_a_batch_is_tried_once(backtracked):
    table = pl.DataFrame({"text": ["a", "b"] * 50})
    found = table.lazy().select(columns.matches(TEXT, "(?=a)", whole=False)).collect(engine="in-memory")
    assert found["text"].to_list() == [True, False] * 50
    assert len(backtracked) <= 2 * pl.thread_pool_size()


def test_a_repeat_too_big_for_rust_still_works():
    assert run(columns.matches(TEXT, r"\p{L}{2,5000}", whole=True), "é", "é" * 5000, "é" * 5001) == [False, True, False]


@PREFIXES
def test_a_character_beyond_the_basic_plane_is_one_character(prefix):
    assert run(columns.matches(TEXT, prefix + r".\uD83D\uDE00", whole=True), "😀😀", "😀") == [True, False]


@PREFIXES
@pytest.mark.parametrize(
    ("replacement", "expected"),
    [("$2$1", "ba a"), ("${x}_", "a_ a_"), ("$10", "a0 a0"), (r"\$1\\", "$1\\ $1\\"), ("$0x", "abx ax"), ("", " ")],
)
def test_replacements_use_javas_syntax(prefix, replacement, expected):
    assert run(columns.replace_all(TEXT, prefix + "(?<x>a)(b)?", replacement), "ab a") == [expected]


@pytest.mark.parametrize(
    ("replacement", "problem"), [("$", "stray"), ("a\\", "stray"), ("$2", "no group 2"), ("${y}", 'called "y"')]
)
def test_a_bad_replacement_is_refused(replacement, problem):
    with pytest.raises(RuleError, match=problem):
        columns.replace_all(TEXT, "(a)", replacement)


@pytest.mark.parametrize("operation", [columns.extract, columns.extract_all])
@pytest.mark.parametrize("group", [-1, 2])
def test_a_group_that_is_not_there_is_refused(operation, group):
    with pytest.raises(RuleError, match=f"no group {group}"):
        operation(TEXT, "(a)", group)


@pytest.mark.parametrize(
    ("value", "pattern", "limit", "pieces"),
    [
        ("abc", "", -1, ["a", "b", "c"]),
        ("abc", "", 2, ["a", "b"]),
        ("", "", -1, [""]),
        ("", ",", -1, [""]),
        ("a,b,,", ",", 0, ["a", "b", "", ""]),
        ("abc", "x*", -1, ["a", "b", "c", ""]),
        ("a,b,c", ",", 2, ["a", "b,c"]),
        ("a,b", ",", 1, ["a,b"]),
    ],
)
def test_split_gives_what_spark_3_5_gives(value, pattern, limit, pieces):
    assert run(columns.split(TEXT, pattern, limit), value, None) == [pieces, None]
