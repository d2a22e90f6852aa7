"""Write docs/reference/rules.md from the rule types: `python docs/write_rule_reference.py`."""

import inspect
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from dqdl.rules.base import RuleType
from dqdl.rules.registry import rule_types

PAGE = Path(__file__).parent / "reference/rules.md"
WIDTH = 120
# A type that no group names is listed under OTHERS, so a new type needs no change here.
OTHERS = "Other types"
ROW_OUTCOMES, ANALYZER, OURS = "Has row outcomes.", "It is an analyzer only.", "Glue lacks it."
GROUPS = {
    "Nulls and keys": "IsComplete Completeness IsPrimaryKey IsUnique Uniqueness UniqueValueRatio DuplicateRowCount",
    "Values": "ColumnValues ColumnLength ColumnDataType DataFreshness CustomSql",
    "Size and schema": "RowCount ColumnCount ColumnExists ColumnNamesMatchPattern",
    "Statistics": "Mean Sum StandardDeviation Variance Range InterquartileRange Skewness Kurtosis ZerosCount "
    "DistinctValuesCount Entropy ColumnCorrelation",
    "Other tables": "ReferentialIntegrity DatasetMatch RowCountMatch AggregateMatch SchemaMatch",
    "Files": "FileFreshness FileSize FileUniqueness FileMatch",
    "History": "DetectAnomalies AllStatistics Distribution",
}
GROUP_NOTES = {
    "Statistics": "A statistic on numbers also reads text as numbers. It is ERROR if any of that text is not a number.",
    "Other tables": "`customers` and `yesterday` are the aliases of references, which you give with `--ref`.",
    "Files": "A file rule judges the files at the path that you give it, subfolders included. Without a path, it "
    "judges the files that the data was read from. `recentFiles` keeps the newest files, and `uriRegex` then keeps "
    "those whose path matches. `filterOrder` swaps those two steps.",
}
PURPOSES = {
    "a column has no nulls": 'IsComplete "order_id"',
    "a column is mostly filled": 'Completeness "email" > 0.95',
    "a column is filled in certain rows": 'IsComplete "shipped" where "status = \'shipped\'"',
    "a key is unique and never null": 'IsPrimaryKey "order_id"',
    "no row is a copy of another": "DuplicateRowCount = 0",
    "values come from a list": 'ColumnValues "status" in ["new", "packed", "shipped"]',
    "numbers lie strictly between two bounds": 'ColumnValues "quantity" between 0 and 100',
    "nearly all text has a format": 'ColumnValues "country" matches "[A-Z]{2}" with threshold > 0.95',
    "text has the right length": 'ColumnLength "country" <= 3',
    "values parse as a type": 'ColumnDataType "quantity" = "INTEGER"',
    "every row is recent": 'DataFreshness "placed" <= 30 days',
    "two columns agree": 'CustomSql "select count(*) from primary where shipped < placed" = 0',
    "the load is not empty": "RowCount > 0",
    "the load is not much smaller than usual": "RowCount > avg(last(7)) * 0.5",
    "a column exists": 'ColumnExists "order_id"',
    "an average is plausible": 'Mean "total" between 20 and 200',
    "a foreign key has no orphans": 'ReferentialIntegrity "customer_id" "customers.id" = 1',
    "a copy has the rows of its source": 'DatasetMatch "yesterday" "order_id" = 1',
    "the totals of two tables reconcile": 'AggregateMatch "sum(total)" "sum(yesterday.total)" = 1',
    "the schema matches another table's": 'SchemaMatch "yesterday" = 1',
    "a file arrived lately": "FileFreshness > (now() - 24 hours) with recentFiles = 1",
    "no file was sent twice": "FileUniqueness = 1",
    "a metric is in line with earlier runs": 'DetectAnomalies "Mean" "total"',
}
INTRODUCTION = """\
# Rule reference

[The language](language.md) gives the syntax of a rule. `python docs/write_rule_reference.py` writes this page."""
COMMON = """\
## What all types share

- A rule finds a column by its exact name, or else in any letter case. A dotted name reaches into a struct.
- A rule that cannot be evaluated is ERROR, and the other rules still run. The usual causes are a missing column, a
  column of the wrong type, and [nothing to measure](../guides/coming-from-glue.md#nothing-to-measure).
- A type with [row outcomes](../guides/check.md#row-outcomes) marks each row as passed or failed.
- Integers and decimals compare exactly. Times compare to the microsecond, or exactly in a match with a reference.
  [Numbers](../guides/coming-from-glue.md#numbers) covers floats and NaN.
- Regexes follow Java 17: `\\d`, `\\w`, `\\s` and `(?i)` are ASCII unless you add `(?U)`. Look-around, back-references
  and possessive forms work, but more slowly. A pattern that [takes too long](limits.md#regexes-and-sql) is ERROR, and
  so are a few rare constructs, such as `\\b{g}` and `(?c)`."""


def wrapped(text: str, first: str = "", rest: str = "") -> str:
    """Fill the text to the page's width, and keep each code span on one line."""
    glued = re.sub(r"`[^`]*`", lambda span: span[0].replace(" ", "\0"), " ".join(text.split()))
    lines = textwrap.fill(glued, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)
    return lines.replace("\0", " ")


def traits(rule_type: RuleType) -> list[str]:
    signature = rule_type.signature
    takes = ["`where`"] * signature.where + ["`with threshold`"] * signature.threshold
    takes += [f"`with {tag.name}`" for tag in signature.tags]
    flags = {ROW_OUTCOMES: signature.row_outcomes, ANALYZER: signature.analyzer_only, OURS: not signature.in_glue}
    return takes + [sentence for sentence, holds in flags.items() if holds]


def in_words(found: Sequence[str]) -> str:
    takes = [each for each in found if each.startswith("`")]
    return " ".join([f"Takes {', '.join(takes)}."] * bool(takes) + [each for each in found if each not in takes])


def entry(rule_type: RuleType, common: Sequence[str]) -> str:
    own = in_words([each for each in traits(rule_type) if each not in common])
    summary, *details = re.split(r"(?<=\.)\n+", str(inspect.getdoc(rule_type)))
    head = wrapped(f"**`{rule_type.example}`**. {summary} {own}", "- ", "  ")
    return "\n".join([head, *(wrapped(detail, "  - ", "    ") for detail in details)])


def section(title: str, members: Sequence[RuleType]) -> str:
    """Return a group of types. What all of several have in common is said once."""
    common = [each for each in traits(members[0]) if members[1:] and all(each in traits(one) for one in members)]
    takes = [each for each in common if each != ROW_OUTCOMES]
    said = [f"take {', '.join(takes)}"] * bool(takes) + ["have row outcomes"] * (ROW_OUTCOMES in common)
    note = GROUP_NOTES.get(title, "") + f" All these types {' and '.join(said)}." * bool(said)
    parts = [f"## {title}", wrapped(note), "\n".join(entry(each, common) for each in members)]
    return "\n\n".join(filter(None, parts))


def index() -> str:
    titles = {name: title for title, names in GROUPS.items() for name in names.split()}
    rows = [
        f"| {purpose} | `{rule}` | [{title}](#{title.lower().replace(' ', '-')}) |"
        for purpose, rule in PURPOSES.items()
        for title in [titles[rule.split()[0]]]
    ]
    return "\n".join(["| I want to check that... | Write | Details |", "|---|---|---|", *rows])


def reference() -> str:
    remaining = dict(rule_types())
    groups = {title: [remaining.pop(name) for name in names.split()] for title, names in GROUPS.items()}
    groups[OTHERS] = list(remaining.values())
    sections = [section(title, members) for title, members in groups.items() if members]
    return "\n\n".join([INTRODUCTION, index(), COMMON, *sections]) + "\n"


if __name__ == "__main__":
    PAGE.parent.mkdir(exist_ok=True)
    PAGE.write_text(reference(), encoding="utf-8")
