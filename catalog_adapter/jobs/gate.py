"""A gate: judge the rows, and then halt, or part those to load from those to quarantine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction

from catalog_adapter.jobs.definition.model import Gate, Target
from catalog_adapter.jobs.naming import identifier
from catalog_adapter.jobs.steps.base import Context
from dqdl.errors import DataQualityError
from dqdl.evaluation import evaluate
from dqdl.history.store import History
from dqdl.numbers import counted, format_share
from dqdl.result import Result
from dqdl.sources.table import Table
from dqdl.suggest import listed
from dqdl.syntax.strings import quote_plain
from dqdl.verdicts.records import RuleResult
from dqdl.vocabulary.engine import Progress

LOADED = "already_loaded"  # the alias of a target in the rules for its key


@dataclass(frozen=True)
class Decision:
    result: Result
    halt: str | None = None  # why nothing may be loaded
    loaded: Table | None = None
    rejected: Table | None = None  # with the rules that each row failed
    quarantined: int = 0


def decide(
    gate: Gate,
    table: Table,
    references: Mapping[str, Table],
    context: Context,
    history: History | None,
    progress: Progress,
) -> Decision:
    """The run is compared with the history but not recorded, since its fate is not known yet."""
    engine = context.engine
    result = evaluate(
        engine.for_rules(table),
        gate.rules,
        references={alias: engine.for_rules(each) for alias, each in references.items()},
        history=history,
        dataset=gate.dataset,
        record=False,
        now=context.now,
        composite=gate.composite,
        progress=progress,
    )
    if gate.new_key:
        result = replace(result, rules=[*result.rules[:-1], _in_plain_words(result.rules[-1], gate.new_key)])
    if result.passed:
        return Decision(result, loaded=table)
    progress("setting rows aside", 0)
    try:
        kept, rejected = engine.split(table, result)
    except DataQualityError as error:
        return Decision(result, halt=str(error).removeprefix("the data did not pass: "))
    count = rejected.count()
    if Fraction(count, result.row_count) > gate.max_quarantine:
        limit = format_share(*gate.max_quarantine.as_integer_ratio())
        problem = f"{count:,} of {counted(result.row_count, 'row')} ({format_share(count, result.row_count)})"
        return Decision(result, halt=f"{problem} would be quarantined, and max_quarantine is {limit}")
    return Decision(result, None, replace(kept, name=table.name, files=table.files), rejected, count)


def key_gate(job_name: str, target: Target, key: Sequence[str], *, against_loaded: bool) -> Gate:
    """A target's key as rules: each row has a key of its own, and the target does not hold it yet."""
    rules = [f"IsPrimaryKey {' '.join(map(quote_plain, key))}"]
    if against_loaded:
        columns = ", ".join(map(identifier, key))
        rules.append("CustomSql " + quote_plain(f"select {columns} from primary anti join {LOADED} using ({columns})"))
    label = ' labels=["on_fail"="quarantine"]' if target.quarantine else ""
    text = f"Rules = [{', '.join(rule + label for rule in rules)}]"
    new_key = tuple(key) if against_loaded else ()
    return Gate(text, f"{job_name}.{target.name}", {}, target.quarantine, target.max_quarantine, new_key=new_key)


@dataclass(frozen=True)
class _NewKeyResult(RuleResult):
    key: Sequence[str] = ()

    @property
    def description(self) -> str:
        return f"The key {listed(self.key)} is not loaded yet"


def _in_plain_words(rule: RuleResult, key: Sequence[str]) -> RuleResult:
    """The user wrote a key, and never saw the query."""
    reworded = _NewKeyResult(**{each.name: getattr(rule, each.name) for each in fields(rule)}, key=key)
    if rule.passed or not (rule.evidence and rule.evidence.failed):
        return reworded
    message = f"the key is already loaded for {rule.evidence.failed:,} of {counted(rule.evidence.checked, 'row')}"
    hint = "to set such rows aside and load the rest, give the target on_duplicate: quarantine"
    return replace(reworded, message=message, hints=[] if rule.on_fail == "quarantine" else [hint])
