"""A gate: judge the rows, and then halt, or part those to load from those to quarantine."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from datetime import datetime
from fractions import Fraction

from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.definition.model import Gate, Target
from catalog_adapter.jobs.identifiers import enclosed, identifier
from catalog_adapter.jobs.row_rules import holding
from catalog_adapter.runtime.errors import HaltError
from dqdl.common.immutables import frozen
from dqdl.common.names import listed
from dqdl.common.numbers import counted, format_share
from dqdl.errors import DataQualityError
from dqdl.evaluation import evaluate
from dqdl.history.store import History
from dqdl.results.privacy import without_values
from dqdl.results.result import Result
from dqdl.sources.table import Table
from dqdl.sql.connections import shared_connections
from dqdl.syntax.strings import quote_plain
from dqdl.validation.traits import reads_the_clock
from dqdl.verdicts.rule_results import RuleResult
from dqdl.vocabulary.engine import Progress

LOADED = "already_loaded"  # the alias of a target in the rules for its key


@frozen
class Terms:
    """What a delivery is judged by, besides the rules."""

    now: datetime  # that the rules see
    history: History | None = None
    waived: Collection[str] = ()  # objections that an approval has answered
    first_seen: datetime | None = None  # of a delivery that has been mended since, which may be right for that time
    by_row: bool = False  # the rows come from quarantine, so they are no batch and each answers for itself


@frozen
class Decision:
    result: Result
    halt: str | None = None  # why nothing may be loaded
    loaded: Table | None = None
    rejected: Table | None = None  # with the rules that each row failed
    quarantined: int = 0
    objections: Sequence[str] = ()  # to the batch, each of which halts it unless it is waived
    caveat: str = ""  # why the verdicts may mislead


class GateHalt(HaltError):
    def __init__(self, gate: str, decision: Decision) -> None:
        super().__init__(f'the gate "{gate}" halted the run, and nothing was loaded: {decision.halt}')
        self.gate, self.decision = gate, decision

    @property
    def causes(self) -> str:
        """The rules that halted it, or else the one line that says why."""
        rules = [rule.description for rule in without_values(self.decision.result).rules if _halts(rule)]
        more = f" and {len(rules) - 3:,} more" if len(rules) > 3 else ""
        return f"{'; '.join(rules[:3])}{more}" if rules else self.decision.halt or ""


@shared_connections()
def decide(
    name: str,
    gate: Gate,
    table: Table,
    references: Mapping[str, Table],
    engine: RowEngine,
    terms: Terms,
    progress: Progress,
) -> Decision:
    """Judge the rows at a gate. The run is compared with the history but not recorded, as its fate is not known."""

    def judged(now: datetime) -> Result:
        return evaluate(
            engine.for_rules(table),
            gate.rules,
            references={alias: engine.for_rules(each) for alias, each in references.items()},
            history=terms.history,
            dataset=gate.dataset,
            record=False,
            now=now,
            composite=gate.composite,
            progress=progress,
        )

    result = judged(terms.now)
    if terms.first_seen not in (None, terms.now) and any(
        reads_the_clock(rule.rule) for rule in result.rules if not rule.passed
    ):
        at_first = judged(terms.first_seen or terms.now)
        result = at_first if at_first.score > result.score else result
    if gate.new_key:
        result = replace(result, rules=[*result.rules[:-1], _in_plain_words(result.rules[-1], gate.new_key)])
    if terms.by_row:
        result = replace(result, rules=list(map(holding, result.rules)))
    if result.passed:
        return Decision(result, loaded=table)
    # A key is no matter of opinion: to waive it would double rows.
    objections = [] if gate.is_key else [f"{name}: {rule.description}" for rule in result.rules if _halts(rule)]
    is_waived = bool(objections) and set(objections) <= set(terms.waived)
    binding = replace(result, rules=[each for each in result.rules if each.passed or each.blames_rows])
    if is_waived and binding.passed:
        return Decision(result, loaded=table, objections=objections)
    progress("setting rows aside", 0)
    try:
        kept, rejected = engine.split(table, binding if is_waived else result)
    except DataQualityError as error:
        if not gate.is_key and _blamed(result) > gate.max_quarantine * result.row_count:
            objections.append(_too_many(name))  # so that one approval is enough
        return Decision(result, halt=error.reasons, objections=objections)
    count = rejected.count()
    if Fraction(count, result.row_count) > gate.max_quarantine and not terms.by_row:
        objections.append(_too_many(name))
        if _too_many(name) not in terms.waived:
            limit = format_share(*gate.max_quarantine.as_integer_ratio())
            problem = f"{count:,} of {counted(result.row_count, 'row')} ({format_share(count, result.row_count)})"
            halt = f"{problem} would be quarantined, and max_quarantine is {limit}"
            return Decision(result, halt=halt, objections=objections)
    return Decision(result, None, replace(kept, name=table.name, files=table.files), rejected, count, objections)


def _halts(rule: RuleResult) -> bool:
    return not (rule.passed or rule.only_warns or rule.blames_rows)


def _blamed(result: Result) -> int:
    """Return the fewest rows that would be quarantined."""
    return max((rule.blamed_count for rule in result.rules if rule.blames_rows), default=0)


def _too_many(name: str) -> str:
    return f"{name}: max_quarantine"


def key_gate(job_name: str, target: Target, key: Sequence[str], *, against_loaded: bool) -> Gate:
    """Return a target's key as rules: each row has a key of its own, and the target does not hold it yet."""
    rules = [f"IsPrimaryKey {' '.join(map(quote_plain, key))}"]
    if against_loaded:
        rules.append(not_loaded(key))
    label = ' labels=["on_fail"="quarantine"]' if target.quarantine else ""
    text = f"Rules = [{', '.join(rule + label for rule in rules)}]"
    new_key = tuple(key) if against_loaded else ()
    dataset = f"{job_name}.{target.name}"
    return Gate(text, dataset, {}, target.quarantine, target.max_quarantine, is_key=True, new_key=new_key)


def not_loaded(key: Sequence[str], where: str | None = None, segment: Sequence[str] = ()) -> str:
    """Return the rule that no row that meets the condition has a key which the target holds in its segment."""
    signs = dict.fromkeys(map(identifier, segment), "<=>") | dict.fromkeys(
        map(identifier, key), "="
    )  # null is a segment
    columns = ", ".join(signs)
    alike = " and ".join(f"primary.{name} {sign} {LOADED}.{name}" for name, sign in signs.items())
    query = f"select {columns} from primary anti join {LOADED} " + (f"on {alike}" if segment else f"using ({columns})")
    others = f" union select {columns} from primary where not coalesce({enclosed(where)}, false)" if where else ""
    return "CustomSql " + quote_plain(query + others)


@frozen
class _NewKeyResult(RuleResult):
    key: Sequence[str] = ()

    @property
    def description(self) -> str:
        return f"The key {listed(self.key)} is not loaded yet"


def _in_plain_words(rule: RuleResult, key: Sequence[str]) -> RuleResult:
    """Reword the result of the rule on a new key. The user wrote a key, and never saw the query."""
    reworded = _NewKeyResult(**{each.name: getattr(rule, each.name) for each in fields(rule)}, key=key)
    if rule.passed or not (rule.evidence and rule.evidence.failed):
        return reworded
    message = f"the key is already loaded for {rule.evidence.failed:,} of {counted(rule.evidence.checked, 'row')}"
    hint = "to set such rows aside and load the rest, give the target on_duplicate: quarantine"
    return replace(reworded, message=message, hints=[] if rule.on_fail == "quarantine" else [hint])
