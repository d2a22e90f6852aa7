"""Write docs/rules.md from the rule types: `python docs/write_rule_reference.py`."""

import inspect
from pathlib import Path

from dqdl.rules.base import RuleType
from dqdl.rules.registry import rule_types

PAGE = Path(__file__).with_name("rules.md")
INTRODUCTION = """\
# Rule reference

Generated from `dqdl/rules/types/` by `python docs/write_rule_reference.py`. [The language](language.md) has the
conditions, thresholds, filters and composites that rules are built with.

- A column is found by its exact name, else in any letter case. A dotted name reaches into a struct.
- A rule with no verdict is ERROR by itself: a missing column, a wrong type, an aggregate over no values.
- A rule with row outcomes is ERROR on an empty table, and passes where its `where` keeps no row.
- Statistics read text as numbers, and are ERROR if any of it is not one. A NaN metric meets no condition.
- Integers and decimals compare exactly. A float metric within a relative 1e-12 of an operand equals it.
- File rules take the files at their path, subfolders included, or else those that the data was read from.
  `recentFiles` keeps the newest files and then `uriRegex` those whose path matches, unless `filterOrder` swaps the two.
- Regexes follow Java 17: `\\d`, `\\w`, `\\s` and `(?i)` are ASCII unless you add `(?U)`. Look-around, back-references
  and possessive forms work, more slowly. A pattern that [runs away](limits.md#regexes) is stopped, and its rule is
  ERROR. A few rare constructs, such as `\\b{g}` and `(?c)`, are ERROR too.
"""


def entry(rule_type: RuleType) -> str:
    signature = rule_type.signature
    takes = ["`where`"] * signature.where + ["`with threshold`"] * signature.threshold
    takes += [f"`with {tag.name}`" for tag in signature.tags]
    facts = [f"Takes {', '.join(takes)}."] * bool(takes) + ["Has row outcomes."] * signature.row_outcomes
    facts += ["An analyzer only."] * signature.analyzer_only + ["Glue does not have this type."] * (
        not signature.in_glue
    )
    parts = [f"## {rule_type.name}", f"```dqdl\n{rule_type.example}\n```", inspect.getdoc(rule_type), " ".join(facts)]
    return "\n\n".join(filter(None, parts)) + "\n"


def reference() -> str:
    return "\n".join([INTRODUCTION, *map(entry, rule_types().values())])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
