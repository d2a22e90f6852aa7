import pytest

from dqdl.errors import RulesetError
from dqdl.syntax.limits import MAX_MISTAKES
from dqdl.validation import parse


def refusal(text):
    with pytest.raises(RulesetError) as caught:
        parse(text, "orders.dqdl")
    return caught.value


def assert_one_mistake(text, place, advice):
    (found,) = refusal(text).diagnostics
    assert found.source[found.span] == place
    assert advice in f"{found.message}; {found.help}"


@pytest.mark.parametrize(
    ("rule", "place", "advice"),
    [
        ("IsComplete 'a'", "'a'", 'write "a"'),
        ("IsComplete “a b”", "“a b”", 'write "a b"'),
        ("IsComplete order-id", "order-id", 'write "order-id"'),
        ("IsComplete\u00a0a", "\u00a0", "invisible"),
        ("RowCount BETWEEN 1 and 5", "BETWEEN", "write between"),
        ('IsUnique "a" WHERE "b > 1"', "WHERE", "write where"),
        ('CustomSQL "select 1" > 0', "CustomSQL", "did you mean CustomSql?"),
        ("RowCount == 5", "==", "write ="),
        ("RowCount <> 5", "<>", "write !="),
        ("RowCount > 1,000", "1,000", "thousands separator"),
        ("RowCount > .5", ".5", "write 0.5"),
        ("RowCount > 1e3", "1e3", "write 1000"),
        ('RowCount > "5"', '"5"', "leave out the quotes"),
        ('Completeness "a" > 95%', "95%", "write 0.95"),
        ("RowCount > 1 ColumnCount > 1", "1", "comma is missing"),
        ('IsComplete "a" IsUnique "b"', "IsUnique", "put a comma"),
        ('IsUnique "a" and IsUnique "b"', "IsUnique", "(rule) and (rule)"),
        ('IsUnique "a" and (IsUnique "b")', "and", "(rule) and (rule)"),
        ("// rows, at least\nRowCount > 1", "//", "start with #"),
        ("(RowCount > 1", "(", "never closed"),
        ('ColumnValues "a" > 0 with treshold > 0.9', "treshold", "did you mean threshold?"),
        ('ColumnValues "a" > 0 with threshold > 0.9 where "b"', 'where "b"', "too late"),
        ('ColumnValues "a" in ("x")', "in (", "square brackets"),
        ('ColumnValues "a" in ["2025-03-09", "n/a"]', '"n/a"', r'"2025\-03-09"'),
        ('ColumnValues "a" > now() - 3 days', "now() - 3 days", "(now() - 3 days)"),
        ('ColumnValues "a" > "2023-02-29"', '"2023-02-29"', "no such date"),
        ('ColumnValues "a" > NULL', "NULL", "cannot compare"),
        ('ColumnNamesMatchPattern "(a"', '"(a"', "invalid regex"),
        ('DataFreshness "a" < 1.5 days', "1.5", "whole"),
        ("RowCount > average(last(3))", "average", "did you mean avg?"),
        ("RowCount > min()", "min()", "wrong number of arguments"),
        ('RowCount > 0 with format = "x"', "format", "ColumnDataType"),
        ("FileSize > 1 with recentFiles = 0", "recentFiles = 0", "whole number"),
        ('FileSize > 1 with failFast = "yes"', 'failFast = "yes"', '"true" or "false"'),
        ('FileFreshness > "09:00" with timeZone = "Europe"', 'timeZone = "Europe"', "unknown time zone"),
        ('ColumnDataType "a" = "INTEGR"', '"INTEGR"', "INTEGER"),
        ('IsComplete "a" labels=["on_fail"="Warn"]', '"on_fail"="Warn"', "did you mean warn?"),
    ],
)
def test_a_mistake_in_a_rule(rule, place, advice):
    assert_one_mistake(f"Rules = [\n{rule}\n]", place, advice)


@pytest.mark.parametrize(
    ("text", "place", "advice"),
    [
        ('IsComplete "a"', "IsComplete", "Rules = ["),
        ("rules = [ RowCount > 0 ]", "rules", "did you mean Rules?"),
        ("Rules = [ RowCount > 0", "[", "never closed"),
        ("Rules = [ RowCount > 0 ] Rules = [ RowCount > 1 ]", "Rules", "already"),
        ('DefaultLabels = ["on_fail"="skip"] Rules = [ RowCount > 0 ]', '"on_fail"="skip"', "halt, quarantine or warn"),
        ('key = "id" Rules = [ IsComplete $kye, IsUnique $key ]', "$kye", "unknown constant"),
        ('a = "x" b = "$a y" Rules = [ IsComplete $b ]', "b", "cannot contain another"),
        ('day = "2025-03-09" Rules = [ RowCount > 0 ]', '"2025-03-09"', "cannot hold a date"),
        ('Rules = [ IsComplete "a, IsUnique "b" ]', '"a, IsUnique "b" ]', "never closed"),
    ],
)
def test_a_mistake_in_the_document(text, place, advice):
    assert_one_mistake(text, place, advice)


def test_mistakes_of_every_kind_come_together_in_order():
    text = """Rules = [
        Completness "a" > 0.9,
        (RowCount == 1,
        IsComplete "fine",
        ColumnValues "a" in [1, 2,, 3], Mean "a",
        RowCount > $nothing
    ]
    Analyzers = [ Mean 'a', IsUnique "a" ]"""
    assert [each.line for each in refusal(text).diagnostics] == [2, 3, 5, 5, 6, 8, 8]


@pytest.mark.parametrize("rule", ["RowCount == 1", "Nonsense"])
def test_a_flood_of_mistakes_is_cut_short(rule):
    error = refusal(f"Rules = [ {', '.join([rule] * 200)} ]")
    assert len(error.diagnostics) == MAX_MISTAKES
    assert str(error).endswith("mistakes are shown")


def test_a_mistake_reads_like_a_compiler_s():
    assert str(refusal('Rules = [\r\n\r\n    Completness "email" > 0.95,\r\n]')).splitlines() == [
        'error: unknown rule type "Completness"',
        " --> orders.dqdl:3:5",
        "  |",
        '3 |     Completness "email" > 0.95,',
        "  |     ^^^^^^^^^^^",
        "help: did you mean Completeness?",
    ]


def test_the_underline_allows_for_tabs_and_wide_characters():
    lines = str(refusal('Rules = [\n\tMean "横浜" = "東" ]')).splitlines()
    assert lines[3:5] == ['2 |     Mean "横浜" = "東" ]', "  |                   ^^^^"]


def test_a_long_line_is_cut_round_the_place():
    fine = "RowCount > 0, " * 500
    source, underline = str(refusal(f"Rules = [ {fine} Nonsense, {fine} ]")).splitlines()[3:5]
    assert len(source) < 160
    assert source.index("Nonsense") == underline.index("^")


def test_only_our_own_colours_reach_the_terminal():
    (found,) = refusal('Rules = [ Mean "\x1b[2J" ]').diagnostics
    assert "\x1b" not in found.render()
    assert "\x1b[1;31merror" in found.render(colour=True)
