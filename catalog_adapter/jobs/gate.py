"""A gate: judge the rows, and then halt, or part those to load from those to quarantine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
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
from dqdl.syntax.strings import quote_plain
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
    return Gate(text, f"{job_name}.{target.name}", {}, target.quarantine, target.max_quarantine)
