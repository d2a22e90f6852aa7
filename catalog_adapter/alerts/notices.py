"""How a run ended, in the terms that checks, jobs and workflows share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from catalog_adapter.catalog.names import TableName
from dqdl.common.display import format_values
from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted

if TYPE_CHECKING:
    from dqdl.explanations.records import Explanation
    from dqdl.results.result import Result


class Incident(NamedTuple):
    text: str
    values: str = ""  # all that may quote the data, but for the explanation
    explanation: Explanation | None = None

    def shown(self, *, values: bool) -> str:
        place = self.explanation.brief(values=values) if self.explanation else ""
        return ": ".join(filter(None, [self.text + f"; {place}" * bool(place), self.values if values else ""]))


@frozen
class Findings:
    passed: int = 0  # rules, as are the next two
    failed: int = 0
    errors: int = 0
    troubles: tuple[Incident, ...] = ()
    quarantined: int = 0  # rows
    notes: tuple[str, ...] = ()  # of rules that passed, such as that one checked no row
    warnings: int = 0  # rules that did not pass, and only warn
    proofs: int = 0  # checks and gates that passed, and loads that have no gate
    idle: int = 0  # runs of jobs that proved nothing, such as those that found nothing new
    pointers: tuple[str, ...] = ()  # lines that name deliveries and reports
    rulesets: tuple[str, ...] = ()  # their names in the catalog, or else those of their files or gates

    @property
    def shows_recovery(self) -> bool:
        return self.proofs > 0 or not self.idle

    def __add__(self, other: Findings) -> Findings:
        return Findings(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    def lines(self, *, values: bool) -> list[str]:
        return [line for trouble in self.troubles if (line := trouble.shown(values=values))]


@frozen
class Coverage:
    """What a run put to the test. It recovers only from failures that lie within this."""

    failed: tuple[str, ...] = ()  # its tasks or tables; none if it failed as a whole
    untested: tuple[str, ...] = ()  # those that neither failed nor showed that they pass
    variant: str = ""  # a digest of the parameters that are no dates
    period: str = ""  # as the history has it
    label: str = ""  # the partition or the parameters, for a reader


@frozen
class Notice:
    kind: Literal["check", "job", "workflow"]
    name: str
    succeeded: bool
    summary: str
    findings: Findings = field(default_factory=Findings)
    run_id: str = ""
    table: TableName | None = None  # if one of the catalog was checked
    coverage: Coverage = field(default_factory=Coverage)


def findings_in(results: Iterable[Result]) -> Findings:
    results = list(results)
    rules = [rule for result in results for rule in result.rules]
    counts = [sum(rule.outcome == outcome for rule in rules) for outcome in ("PASS", "FAIL", "ERROR")]
    told = {id(result.rules[each.number - 1]): each for result in results for each in result.explanations or ()}
    troubles = [
        Incident(f"{rule.status} {rule.description}: {rule.message}", format_values(rule.values), told.get(id(rule)))
        for rule in sorted(rules, key=lambda rule: rule.on_fail != "halt")
        if not rule.passed
    ]
    notes = tuple(f"PASS {rule.description}: {rule.message}" for rule in rules if rule.passed and rule.message)
    warnings, proofs = sum(rule.only_warns for rule in rules), sum(result.passed for result in results)
    return Findings(counts[0], counts[1], counts[2], tuple(troubles), notes=notes, warnings=warnings, proofs=proofs)


def check_notice(result: Result, table: str | None = None, rules: Path | None = None) -> Notice:
    """`rules` is the ruleset's file, if it is not a saved one."""
    ruleset = rules.stem if rules else result.ruleset.name
    return Notice(
        "check",
        result.dataset or result.sources[0].name,
        result.passed,
        f"{result.summary} ({counted(result.row_count, 'row')})",
        replace(findings_in([result]), rulesets=(ruleset,) if ruleset else ()),
        str(result.run_id or ""),
        TableName.parse(table) if table else None,
    )
