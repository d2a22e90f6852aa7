"""Keeps a ruleset up with batches that its owner accepts. All that they do not break stays as it was typed."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from dqdl.common.immutables import frozen
from dqdl.errors import RulesetError, UsageError
from dqdl.lint import lint
from dqdl.sources.databases.sessions import one_snapshot
from dqdl.syntax.tree import Ruleset
from dqdl.validation import parse
from dqdl.verdicts.rule_results import Outcome, RuleResult
from recommender.data.scan import read, scan
from recommender.data.trials import Trials, needs_history, ruleset_of
from recommender.loosening import Edit, edited, loosenings, span_of, split_keys
from recommender.options import LATEST_BATCHES, Period
from recommender.proposal import batches_of, propose
from recommender.ruleset_file import entries
from recommender.survey.table import Survey

_TO_THE_BRACKET = re.compile(r"(?P<comma>(?:\s|#[^\n]*\n)*,)?(?:\s|#[^\r\n]*(?=[\r\n]))*?(?P<end>(?:\r?\n)?[ \t]*)\]")
_RULES = re.compile(r"(?m)^[ \t]*Rules\s*=")


@frozen
class Update:
    before: str
    text: str
    loosened: int  # rules
    added: int
    stuck: tuple[str, ...]  # for each rule that a batch still does not pass, its line and why

    def diff(self, name: str = "rules") -> str:
        lines = difflib.unified_diff(self.before.splitlines(), self.text.splitlines(), name, name, n=1, lineterm="")
        return "".join(f"{line}\n" for line in lines)


@one_snapshot()
def update(
    rules: str,
    data_or_batches: object,
    *,
    batch_by: str | None = None,
    period: Period | None = None,
    latest: int = LATEST_BATCHES,
    references: Mapping[str, object] | None = None,
    now: datetime | None = None,
    source: str | None = None,
) -> Update:
    """Loosen the rules that the batches break, and add rules for the columns that the text never names.

    Args:
        rules: The text of a ruleset.
        data_or_batches: One table, or a list of batches, as for `propose`. They are taken to be good.
        batch_by: A column by which one table is cut into batches.
        period: The length of a batch where that column holds dates. By default a day.
        latest: How many of the batches that are cut in this way are kept.
        references: The other tables that the rules read, by alias.
        now: The time at which rules on age are judged. One without a zone is in UTC.
        source: The name under which mistakes in the text are shown.
    """
    ruleset = parse(rules, source)
    tables = batches_of(data_or_batches, batch_by, period, latest).batches
    batches = scan(tables)
    if not (filled := [at for at, batch in enumerate(batches) if batch.rows]):
        raise UsageError("there are no rows to update the rules from")
    tables, survey = [tables[at] for at in filled], Survey([batches[at] for at in filled])
    now = datetime.now(UTC) if now is None else now.replace(tzinfo=now.tzinfo or UTC)
    trials = _Trials(tables, {alias: read(each) for alias, each in (references or {}).items()}, now)
    columns = {column.name: column for column in survey.columns}
    before, failures = rules, trials.all_failures(ruleset)
    broken = (ruleset.rules[at] for at, failed in failures.items() if _can_be_loosened(failed))
    if keys := [edit for rule in broken for edit in split_keys(rule, rules)]:
        ruleset = parse(rules := edited(rules, keys))
        failures = trials.all_failures(ruleset)
    ways = {
        at: list(filter(None, loosenings(ruleset.rules[at], failed, columns, ruleset)))
        for at, failed in failures.items()
        if _can_be_loosened(failed)
    }
    chosen: dict[int, list[Edit]] = {}
    while tried := {at: each.pop(0) for at, each in ways.items() if each and at not in chosen}:
        valid = {at: edits for at, edits in tried.items() if _stays_of_use(ruleset, edited(rules, edits), at)}
        still = trials.failures(parse(edited(rules, [edit for edits in valid.values() for edit in edits])), list(valid))
        chosen |= {at: edits for at, edits in valid.items() if at not in still}
    text = edited(rules, [edit for edits in chosen.values() for edit in edits])
    stuck = tuple(_why(rules, ruleset, at, failed) for at, failed in failures.items() if at not in chosen)
    new = [name for name in columns if not _is_named(name, rules)] if _may_have_grown(ruleset, failures) else []
    longer = _with_columns(text, new, trials) if new else text
    return Update(before, longer, len(chosen), len(parse(longer).rules) - len(ruleset.rules), stuck)


@frozen
class _Trials:
    tables: Sequence[Any]
    references: Mapping[str, Any]
    now: datetime

    def all_failures(self, ruleset: Ruleset) -> dict[int, list[RuleResult]]:
        return self.failures(ruleset, [at for at, rule in enumerate(ruleset.rules) if not needs_history(rule)])

    def failures(self, ruleset: Ruleset, places: Sequence[int]) -> dict[int, list[RuleResult]]:
        """Return, for each of these rules that some batch does not pass, those batches' results."""
        if not places:
            return {}
        some = Ruleset(
            tuple(ruleset.rules[at] for at in places),
            constants=ruleset.constants,
            default_labels=ruleset.default_labels,
        )
        runs = Trials(self.references, self.now).run(some, self.tables, shows_values=True)
        found = {at: [each[nth] for each in runs if not each[nth].passed] for nth, at in enumerate(places)}
        return {at: failed for at, failed in found.items() if failed}


def _can_be_loosened(failed: Sequence[RuleResult]) -> bool:
    return all(each.outcome is Outcome.FAIL for each in failed)


def _stays_of_use(before: Ruleset, text: str, at: int) -> bool:
    """Whether the edited rule is valid, and has no new flaw, as one has that cannot fail or quarantine."""
    try:
        after = parse(text)
    except RulesetError:
        return False
    alone = (replace(ruleset_of([each.rules[at]]), default_labels=each.default_labels) for each in (before, after))
    old, new = (len(lint(str(each))) for each in alone)
    return new <= old


def _why(text: str, ruleset: Ruleset, at: int, failed: Sequence[RuleResult]) -> str:
    line = text.count("\n", 0, span_of(ruleset.rules[at]).start) + 1
    return f"line {line}: {failed[-1].message or failed[-1].outcome.value}"


def _is_named(column: str, text: str) -> bool:
    """Whether a rule or a comment names it. Someone who left a column's heading but took out its rules meant to."""
    name = re.escape(column)
    is_quoted = re.search(rf'(?i)["`]{name}["`]', text)
    return bool(is_quoted or re.search(rf"(?im)^[^#\n]*(?<![\w-]){name}(?![\w-])", re.sub(r"\[[^\[\]\n]*\]", "", text)))


def _may_have_grown(ruleset: Ruleset, failures: Mapping[int, Sequence[RuleResult]]) -> bool:
    """While the number of columns is as a rule wants it and none has gone, one without rules was left so on purpose."""
    counts = [at for at, rule in enumerate(ruleset.rules) if str(rule).startswith("ColumnCount =")]
    return (
        not counts
        or bool(failures.keys() & counts)
        or any(each.outcome is Outcome.ERROR for failed in failures.values() for each in failed)
    )


def _with_columns(text: str, names: Sequence[str], trials: _Trials) -> str:
    found = propose(list(trials.tables), references=trials.references, backtest=False, now=trials.now)
    proposals, ruleset = [each for each in found.proposals if each.column in names], parse(text)
    end = span_of(ruleset.rules[-1]).end if ruleset.rules else 0
    if not proposals or not (rest := _TO_THE_BRACKET.match(text, end)) or not (start := _RULES.search(text)):
        return text
    defined = {each.name for each in ruleset.constants}
    line_end = "\r\n" if "\r\n" in text else "\n"
    constants = "".join(
        f"{each}{line_end}" for each in ruleset_of(p.rule for p in proposals).constants if each.name not in defined
    )
    lines = "".join(f"{line_end}{line}" for line in entries(found.profile, proposals))
    longer = edited(text, [Edit(*rest.span("end"), lines + line_end)])
    return edited(longer, [Edit(start.start(), start.start(), constants), Edit(end, end, "" if rest["comma"] else ",")])
