import pytest

from dqdl.lint import lint
from dqdl.rules.registry import rule_types


def findings(text):
    return [(each.severity, f"{each.message}; {each.help}") for each in lint(text)]


def assert_one(text, severity, words):
    ((found_severity, said),) = findings(text)
    assert found_severity == severity
    assert words in said


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ('Completness "a" > 0.5', "did you mean Completeness?"),
        ('Completeness "a" > 1', "from 0 to 1"),
        ('Completeness "a" in [2, 3]', "from 0 to 1"),
        ('Mean "a" between 5 and 5', "excludes both"),
        ('Mean "a" between 9 and 1', "lower bound comes first"),
        ("RowCount between 3 and 4", "excludes both"),
        ("RowCount = 3 / 2", "whole number"),
        ("RowCount < 0", "never below 0"),
        ('ColumnValues "a" > 0 with threshold > 95', "95% is 0.95"),
        ('ColumnValues "a" between "2025-03-09" and "2025-03-10"', "excludes both"),
        ('ColumnValues "a" between now() and (now() - 1 days)', "lower bound comes first"),
        ('DataFreshness "a" between 24 hours and 1 days', "excludes both"),
        ("FileSize between 1 MB and 5 KB", "lower bound comes first"),
        ('ColumnValues "a" > last()', "each row"),
        ("RowCount > last(3)", "is a list"),
        ("RowCount > last(0)", "from 1"),
        ("RowCount > index(last(3), 3)", "no such item"),
        ("RowCount > 1 / 0", "divides by zero"),
        ('ColumnDataType "a" = "DATE" with format = "dd.MM.yyyy"', "dd/MM/yyyy"),
        ('IsComplete "a" where "b >"', "SQL syntax error"),
        ('IsComplete "a" where "b = null"', "IS NULL"),
        ('IsComplete "a" where "b = \'${b}\'"', "template"),
        ('CustomSql "drop table primary" > 0', "must be a query"),
    ],
)
def test_a_rule_that_cannot_pass_is_an_error(rule, words):
    assert_one(f"Rules = [ {rule} ]", "error", words)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("RowCount > 0, RowCount>0", "there already"),
        ('IsUnique "a" "a"', "twice"),
        ('ColumnValues "a" in [1, 2, 1]', "in the list already"),
        ('ColumnValues "a" > 2025-03-09', "subtraction"),
        ('ColumnValues "a" not between 9 and 1', "checks nothing; the lower bound comes first"),
        ('Completeness "a" >= 0', "checks nothing; Completeness runs from 0 to 1"),
        ('Uniqueness "a" <= 1', "checks nothing"),
        ('Completeness "a" < 95', "95% is 0.95"),
        ('Completeness "a" not in [2, 3]', "checks nothing"),
        ("RowCount > -1", "never below 0"),
        ("RowCount != 2.5", "whole number"),
        ("RowCount not between 3 and 4", "excludes both"),
        ('ColumnLength "a" >= 0', "never below 0"),
        ('ColumnValues "a" > 0 with threshold >= 0', "the share of rows that pass runs from 0 to 1"),
        (r'ColumnValues "a" matches "\\d+"', "backslash and the letter d"),
        ('IsComplete "a" where "b not in (1, null)"', "IS NULL"),
        (r'CustomSql "select count(*) from primary where \"qty\" > 10" = 0', "a column is written `qty`"),
        ('''IsComplete "a" where "'kind' in ('fig', 'yam')"''', 'the text "kind"'),
        (r'IsComplete "a" where "\"kind\" is not null"', "a column is written `kind`"),
        ("IsComplete AllColumns", "only in an analyzer"),
        ('RowCount > 0 labels=["on-fail"="warn"]', "on_fail"),
        ('(RowCount > 0) or (RowCount < 9) labels=["a"="b"]', "no effect"),
        ("RowCount > 0,", "trailing comma"),
        ("RowCount > 0\r\n", "CRLF"),
        ('DataFreshness "a" < 1 day', "singular"),
        ("FileSize < 5MB", "no space"),
        ('ColumnValues "a" > 0 with threshold > 0.5 labels=["a"="b"]', "labels after"),
        ('ColumnLength "a" = 5 with threshold > 0.5', "threshold on ColumnLength"),
        ('ColumnValues "a" > "2025-03-09 17:05:00"', "timestamp"),
        ('Skewness "a" < 1', "only Deequ"),
        ("RowCount > (1) + (2) * 3", "write 1 + (2 * 3)"),
        ('ColumnDataType "a" = "bigint"', '"LONG"'),
        ('ColumnDataType "a" = "string"', "no data type STRING"),
        ('ColumnValues "a" matches "^x|y$"', "anchors only"),
        (r'ColumnValues "a" = "5\" disk"', "keeps the backslashes"),
        ('RowCount > 0 labels=["a"=""]', "empty value"),
        ('FileSize > 1 with recentFiles = 1 with filterOrder = ["recentFiles"]', "a list"),
    ],
)
def test_a_slip_or_a_difference_from_glue_is_a_warning(rule, words):
    assert_one(f"Rules = [ {rule} ]", "warning", words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\ufeffRules = [ RowCount > 0 ]", "byte-order mark"),
        ("Rules = [ RowCount > 0 ] # end", "last comment"),
        ('x = "a" Rules = [ RowCount > 0 ]', "never used"),
        ('x = "a" Rules = [ ColumnValues "a" = $x ]', "constant here"),
        ('x = "a" Rules = [ ColumnValues "a" in [$x] ]', "constant here"),
        ('x = [NULL] Rules = [ ColumnValues "a" in $x ]', "as the text"),
        (f"Rules = [ {', '.join(f'RowCount > {n}' for n in range(2001))} ]", "2,000 rules"),
        (f"# {'x' * 70_000}\nRules = [ RowCount > 0 ]", "65,536 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_warnings_about_the_document(text, words):
    assert_one(text, "warning", words)


def test_ordinary_rulesets_are_clean():
    text = r"""states = ["new", "paid"]  # a comment
    DefaultLabels = ["on_fail"="warn"]
    Rules = [
        RowCount between 3 and 5, Completeness "a" >= 1, Mean "a" between 3 and 4, ColumnLength "a" = 0,
        RowCount > 2 * 3 + 1, RowCount > avg(last(5)) - (2 * std(last(5))), RowCount > 1 / std(last(3)),
        ColumnValues "a" in $states where "b = 'x' and c is not null" labels=["team"="ops"] with threshold >= 0.9,
        ColumnValues "a" matches "(x|y)\d+[|]", ColumnValues "a" matches "^x$|^y$", ColumnValues "a" != NULL,
        ColumnValues "a" in ["5\" disk", "C:\\", "2025\-03-09"], ColumnValues "a" between "2020-01-01" and now(),
        ColumnValues "a" > 0 with threshold > last(), CustomSql "select count(*) from primary" > last(),
        Completeness "a" > 0, RowCount != 0, Mean "a" >= 0, RowCount < index(last(1000000), 999999),
        ColumnDataType "a" = "Integer", (IsComplete "a") or (IsComplete "b")
    ]
    Analyzers = [ Completeness of AllColumns, Distribution "a" with bins = 10, rebin = false ]
    """
    assert findings(text) == []


@pytest.mark.parametrize("name", [name for name, each in rule_types().items() if each.signature.in_glue])
def test_each_type_s_example_is_clean(name):
    section = "Analyzers" if rule_types()[name].signature.analyzer_only else "Rules"
    assert findings(f"{section} = [ {rule_types()[name].example} ]") == []
