from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from dqdl.errors import RulesetError
from dqdl.syntax import tree
from dqdl.syntax.limits import MAX_CHARACTERS
from dqdl.validation import load, parse


def rule(text, preamble=""):
    return parse(f"{preamble} Rules = [ {text} ]").rules[0]


def values(condition, preamble=""):
    return [each.value for each in rule(f'ColumnValues "a" {condition}', preamble).condition.values]


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("RowCount>1+2*3", "RowCount > 1 + (2 * 3)"),
        ("RowCount > ((1+2))*3 - -4", "RowCount > (1 + 2) * 3 - -4"),
        ("RowCount > 8 - (2 - 1) - 1", "RowCount > 8 - (2 - 1) - 1"),
        ('ColumnValues a in ["x", null,]', 'ColumnValues a in ["x",NULL]'),
        (
            "RowCount > 0 or RowCount < 5 and ColumnCount = 1",
            "(RowCount > 0) OR ((RowCount < 5) AND (ColumnCount = 1))",
        ),
        ('ColumnCorrelation of "a" and "b" > 0.50', 'ColumnCorrelation "a" "b" > 0.50'),
        (
            'FileSize < 5MB with THRESHOLD > 0.5 labels=["a"="b"]',
            'FileSize < 5 MB labels=["a"="b"] with threshold > 0.5',
        ),
        ("DataFreshness day < 1 day", "DataFreshness day < 1 days"),
        ('(IsUnique "a") labels=["a"="b"]', 'IsUnique "a" labels=["a"="b"]'),
    ],
)
def test_a_rule_prints_as_glue_takes_it(written, printed):
    assert str(rule(written)) == printed


def test_escapes_depend_on_the_place():
    assert values(r'= "a\.\\\""') == ['a.\\"']
    assert values(r'matches "a\.\\\""') == [r"a\.\\\""]
    assert rule(r'IsComplete "a\.\\\""').arguments == ('a\\.\\\\"',)


def test_a_constant_is_read_by_its_place_of_use():
    assert values("= $x", r'x = "a\.b"') == values("in [$x]", r'x = "a\.b"') == ["a.b"]
    assert rule("IsComplete $x", r'x = "a\.b"').parameters == (tree.Parameter(r"a\.b", "x"),)
    assert rule('ColumnValues "a" in $x', "x = [NULL]").condition.values == (tree.Keyword("NULL"),)


def test_dates_and_times_are_known_by_their_shape():
    assert values('> "2025-03-09"') == [date(2025, 3, 9)]
    assert values('> "2025-03-09 17:05"') == values('> "2025-03-09T18:05:00+0100"')
    assert values('> "2025-03-09 17:05"') == [datetime(2025, 3, 9, 17, 5, tzinfo=UTC)]
    assert values('in ["12:05 AM", "12:05 PM", "17:05"]') == [time(0, 5), time(12, 5), time(17, 5)]
    assert values(r'in ["2025\-03-09", "16:9", "2025-03-09 17:05"]') == ["2025-03-09", "16:9", "2025-03-09 17:05"]


def test_an_analyzer_lists_its_tags_with_commas():
    first, second = parse('Analyzers = [ Distribution "a" with bins = 10, rebin = false, RowCount ]').analyzers
    assert (first.tag("bins"), first.tag("rebin"), second.type) == (Decimal(10), "false", "RowCount")


@pytest.mark.parametrize("text", ['ColumnValues "a" > last()', "RowCount > last(3)", "RowCount > index(last(2),5)"])
def test_what_fails_only_in_a_run_parses(text):
    assert str(rule(text)) == text


@pytest.mark.parametrize(
    "node",
    [
        tree.Parameter("C:\\"),
        tree.Number(Decimal("NaN")),
        tree.Condition(tree.Operator.IN, ()),
        tree.Condition(tree.Operator.MATCHES, (tree.Text('a"b'),)),
        tree.Composite("and", (tree.Rule("RowCount"),)),
    ],
    ids=repr,
)
def test_what_dqdl_cannot_express_is_refused(node):
    with pytest.raises(RulesetError, match="cannot express"):
        str(node)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_a_file_loads_however_it_was_saved(tmp_path, encoding):
    text = 'Rules = [\n  ColumnValues "größe" in ["café", "crème brûlée"] where "a > 1\nor b > 1"\n]\n'
    (tmp_path / "rules.dqdl").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load(tmp_path / "rules.dqdl") == parse(text)


@pytest.mark.parametrize("content", ['Rules = [ IsComplete "é", IsComplete "'.encode() + b'\xe9" ]', bytes(range(256))])
def test_an_uncertain_encoding_is_named_as_the_cause(tmp_path, content):
    (tmp_path / "rules.dqdl").write_bytes(content)
    with pytest.raises(RulesetError, match="save it as UTF-8"):
        load(tmp_path / "rules.dqdl")


@pytest.mark.parametrize(
    "text",
    [
        "RowCount > " + "1 + " * 3000 + "1",
        "RowCount > " + "abs(" * 3000 + "1" + ")" * 3000,
        "(RowCount > 0 and " * 2000 + "RowCount > 0" + ")" * 2000,
        "RowCount > " + "9" * 5000,
        'ColumnValues "a" > (now() - 99999999999 days)',
        "FileSize > 99999999999 TB",
        'IsComplete "' + "a" * MAX_CHARACTERS + '"',
    ],
    ids=lambda text: text[:24],
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(RulesetError, match="the limit is"):
        rule(text)


def test_long_chains_and_idle_parentheses_are_not_nesting():
    assert len(rule(" and ".join(["RowCount > 0"] * 2000)).operands) == 2000
    assert rule("(" * 2000 + "RowCount > 0" + ")" * 2000) == rule("RowCount > 0")


def test_the_deepest_rule_prints_compares_and_hashes():
    deepest = rule("(RowCount > 0 and " * 100 + "RowCount > 0" + ")" * 100)
    assert {rule(str(deepest))} == {deepest}
