import pytest

from dqdl.regexes.cost import MatchAttempt, alike_characters, is_explosive, longest_safe_text, may_run_away


@pytest.mark.parametrize(
    "pattern",
    [r"[a-z0-9.]+@[a-z0-9.]+[.][a-z]+", r"[a-z]+(\.[a-z]+)*", r"(\d{1,3}\.){3}\d{1,3}", ".*a.*b.*", "(a++)+b"],
)
def test_everyday_patterns_are_not_suspected(pattern):
    assert not may_run_away(pattern)


@pytest.mark.parametrize("pattern", ["(a+)+b", r"(\w+\s?)+$", "(a|a)*b", "(.*a){20}", "(a*)*?b", "a?" * 50 + "a" * 50])
def test_repeats_that_overlap_are(pattern):
    assert may_run_away(pattern)
    assert is_explosive(pattern)


@pytest.mark.parametrize(
    ("pattern", "runs_away"),
    [("^(a+)+b", False), (r"^(a+)+\1b", True), ("^((a+)+)+b", True), ("^(a+)+?b", True), (r"^(a+)+\1!", False)],
)
def test_steps_follow_javas_memory_of_failures(pattern, runs_away):
    assert (MatchAttempt(pattern).steps("a" * 30 + "!", 10_000) == 10_000) == runs_away


def test_only_a_group_with_choices_takes_stack():
    assert longest_safe_text("(a|b)*") < longest_safe_text("(abc|def)*") < 10_000
    assert [longest_safe_text(pattern) for pattern in ("[ab]*", "(ab)*", "(a|b)*+", "(a|b){1,50}")] == [None] * 4


def test_shapes_keep_what_the_pattern_can_tell_apart():
    shape = str.maketrans(alike_characters(r"[a-f]+\d"))
    assert "cafe7".translate(shape) == "deed1".translate(shape) != "safe7".translate(shape)
    assert alike_characters(r"(.)\1") == {}
