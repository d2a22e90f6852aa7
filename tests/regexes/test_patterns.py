import subprocess
import sys

import pytest

from dqdl.errors import RegexError, RuleError
from dqdl.regexes import search, validate
from dqdl.regexes.classes import MAX_NESTING
from dqdl.regexes.parser import MAX_LENGTH


@pytest.mark.parametrize(
    ("pattern", "problem", "place"),
    [
        ("ab(fig", "( is never closed", 3),
        ("a[bc", "[ is never closed", 2),
        ("a)", "closes no group", 2),
        ("*.csv", "* has nothing to repeat", 1),
        ("a{,3}", "must begin a count", 2),
        ("[ab9-0]", "a range must run", 4),
        (r"\Q(.)\E\y", r"\y has no meaning", 8),
        ("(?P<n>a)", "no such flag or kind of group", 3),
        (r"a\p{IsKlingon}", '"IsKlingon"', 2),
        (r"\p{IsInf}", '"IsInf"', 1),
        ("a\\", "nothing follows", 2),
        ("(?<=(ab)+)c", "no obvious maximum length", 1),
    ],
)
def test_a_mistake_is_named_with_its_place(pattern, problem, place):
    with pytest.raises(RegexError) as raised:
        validate(pattern)
    assert problem in str(raised.value)
    assert f"at character {place})" in str(raised.value)


@pytest.mark.parametrize("pattern", ["(" * 5000 + ")" * 5000, "[" * 5000, "a" * (MAX_LENGTH + 1)], ids=range(3))
def test_a_pattern_past_the_limits_is_refused(pattern):
    with pytest.raises(RegexError, match=r"limit|at most"):
        validate(pattern)


@pytest.mark.parametrize(("opening", "closing"), [("(b|", ")*+"), ("(?=", "){1}+"), ("[^", "]")])
def test_the_deepest_nesting_runs(opening, closing):
    depth = MAX_NESTING
    assert search(f"{opening * depth}a{closing * depth}", "a")


def test_nesting_that_the_backtracking_engine_cannot_compile_is_refused():
    with pytest.raises(RegexError, match="too deep"):
        search("[^" * 48 + "a" + r"\p{Lu}&&[^b]]" * 48, "a")


def test_a_long_literal_is_matched_in_full():
    assert search("a" * 5000, "a" * 5000)
    assert not search("^" + "a" * 5000, "a" * 4999 + "b")


@pytest.mark.parametrize(
    ("pattern", "construct"),
    [
        (r"\b{g}", r"\b{g}"),
        ("(?c)a", "(?c)"),
        pytest.param("(?=a)" + "()" * 1001, "groups", id="many groups"),
        ("[a-z0-9&&]", "&&"),
        ("(?<=a+b+)c", "look-behind"),
        ("(?:^|a){2}b", "minimum count"),
        (r"(a?){2}\1", "back-reference"),
        ("(?:a{9999}){9999}", "repeats"),
    ],
)
def test_what_cannot_be_reproduced_is_valid_and_refused_by_name_on_use(pattern, construct):
    validate(pattern)
    with pytest.raises(RuleError) as raised:
        search(pattern, "a")
    assert construct in str(raised.value)
    assert not isinstance(raised.value, RegexError)


def test_validation_loads_no_engine_and_search_no_polars():
    script = """
import sys
from dqdl import regexes
regexes.validate(r"^[a-z]+\\p{L}$")
assert not {"regex", "polars"} & set(sys.modules)
assert regexes.search("a", "a") and "polars" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
