"""Strategies for valid trees."""

from dataclasses import replace
from datetime import UTC
from decimal import Decimal

from hypothesis import strategies as st

from dqdl.syntax import tree
from dqdl.syntax.tree import Composite, Condition, Operator, Rule


def tuples(elements, fewest=0, most=3, **options):
    return st.lists(elements, min_size=fewest, max_size=most, **options).map(tuple)


AWKWARD = ["2025-03-09", "2025-13-45", "17:05", "5:05 PM", "2025-03-09 17:05:00", "NULL", "$x", "#", "a\r\nb", "C:\\"]
values = st.text('"\\\n\r\t ab,]#横', max_size=6) | st.text(max_size=4) | st.sampled_from(AWKWARD)
names = values.filter(lambda name: "\\" not in name) | st.sampled_from(["a\\b", "a\\\\", '\\\\"'])
parameters = st.builds(tree.Parameter, names) | st.builds(
    tree.Parameter, st.sampled_from(["id", "day", "days", "B", "a.b", "12", "now", "threshold"]), quoted=st.just(False)
)

literals = st.builds(tree.Number, st.decimals(-(10**30), 10**30, places=3) | st.integers(-9, 9).map(Decimal))
last = st.builds(tree.Call, st.just("last"), tuples(st.integers(1, 9).map(Decimal).map(tree.Number), most=1))
numbers = st.recursive(
    literals | last,
    lambda inner: (
        st.builds(tree.Arithmetic, st.sampled_from("+-*/"), inner, inner)
        | st.builds(tree.Call, st.sampled_from(["avg", "abs"]), st.tuples(inner))
        | st.builds(tree.Call, st.just("index"), st.tuples(last, inner))
    ),
    max_leaves=5,
)
durations = st.builds(tree.Duration, st.integers(0, 9999), st.sampled_from(["minutes", "hours", "days"]))
sizes = st.builds(tree.Size, st.integers(0, 9999), st.sampled_from(["B", "KB", "MB", "GB", "TB"]))
dates = st.one_of(
    st.dates().map(lambda day: tree.Date(day, day.isoformat())),
    st.datetimes(timezones=st.just(UTC)).map(lambda instant: tree.Date(instant, instant.isoformat())),
    st.just(tree.Now()),
    st.builds(tree.Now, durations, st.sampled_from("+-")),
)
keywords = st.builds(tree.Keyword, st.sampled_from(["NULL", "EMPTY", "WHITESPACES_ONLY"]))
patterns = st.builds(tree.Text, st.sampled_from([r"\d+", r"\\.", r"a\"b", "[#,]\n", "2025-03-09"]))


def condition(operators, operands, fewest=1, most=1):
    return st.builds(Condition, st.sampled_from(operators).map(Operator), tuples(operands, fewest, most))


def memberships(operands):
    return condition(["=", "!="], operands) | condition(["in", "not in"], operands, 1, 4)


def conditions(operands):
    ranges = condition([">", ">=", "<", "<="], operands) | condition(["between", "not between"], operands, 2, 2)
    return memberships(operands) | ranges


label = st.builds(tree.Label, names.filter(bool), names)
labels = tuples(label, most=2, unique_by=lambda each: each.key)
filters = st.none() | st.builds(tree.Text, names.filter(str.strip))
on_values = st.one_of(
    conditions(numbers),
    conditions(dates),
    memberships(st.builds(tree.Text, values) | keywords),
    condition(["matches", "not matches"], patterns),
)
column = st.tuples(parameters)
thresholds = st.none() | conditions(numbers)
file_tags = st.sampled_from([(), (tree.Tag("recentFiles", Decimal(2)), tree.Tag("filterOrder", ("recentFiles",)))])
simple_rules = st.one_of(
    st.builds(Rule, st.just("ColumnValues"), column, on_values, filters, thresholds, labels=labels),
    st.builds(Rule, st.just("RowCount"), condition=conditions(numbers), where=filters),
    st.builds(Rule, st.just("IsUnique"), tuples(parameters, 1), where=filters, labels=labels),
    st.builds(Rule, st.just("DataFreshness"), column, conditions(durations)),
    st.builds(Rule, st.just("FileSize"), column, conditions(sizes), threshold=thresholds, tags=file_tags),
)
rules = st.recursive(
    simple_rules,
    lambda inner: st.builds(Composite, st.sampled_from(["and", "or"]), tuples(inner, 2), labels),
    max_leaves=3,
)
bins = st.sampled_from([(), (tree.Tag("bins", Decimal(5)), tree.Tag("rebin", "false"))])
analyzers = st.builds(Rule, st.just("Distribution"), column, tags=bins) | st.just(Rule("RowCount"))

WITH_PREAMBLE = tree.Ruleset(
    constants=(tree.Constant("key", 'a\\"b'), tree.Constant("states", ("new", tree.Keyword("NULL")))),
    metadata=(tree.Setting("Version", "1.0"),),
    data_sources=(tree.Setting("Primary", "orders"), tree.Setting("AdditionalDataSources", ("shops",))),
)
rulesets = st.builds(
    replace,
    st.sampled_from([tree.Ruleset(), WITH_PREAMBLE]),
    rules=tuples(rules, 1),
    analyzers=tuples(analyzers, most=2),
    default_labels=labels,
)
