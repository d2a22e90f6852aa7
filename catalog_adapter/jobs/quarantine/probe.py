"""Finds which rows from quarantine a gate or a key would still refuse, before any of them is loaded."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import polars as pl

from catalog_adapter.jobs.backends.rowwise import selected, typed
from catalog_adapter.jobs.definition.model import Gate, Step
from catalog_adapter.jobs.gate import LOADED, decide, not_loaded
from catalog_adapter.jobs.row_rules import on_uniqueness, row_rules
from catalog_adapter.jobs.run.flow import Flow
from catalog_adapter.jobs.run.rejects import ID_COLUMN
from catalog_adapter.jobs.run.rows import Rows
from catalog_adapter.jobs.steps.lineage import names_after
from catalog_adapter.runtime.advice import REPLACE
from catalog_adapter.runtime.errors import HaltError, RefusalError, doing
from catalog_adapter.runtime.parameters import names
from dqdl.common.names import find_column, listed
from dqdl.frames.columns import column
from dqdl.results.result import Result
from dqdl.sources.table import Table
from dqdl.syntax.tree import Rule
from dqdl.validation import parse
from dqdl.vocabulary.engine import FAIL_COLUMN


class StillFailing(Exception):
    """Ends a probe at the first gate that refuses rows, since later steps may be unable to compute with those."""

    def __init__(self, rules: pl.DataFrame) -> None:
        self.rules = rules  # each id with each rule that it fails


@dataclass
class Probe(Flow):
    """A flow whose rows carry their ids for as long as its steps hand that column on."""

    traced: Collection[str] = ()  # the gates and targets that the rows reach
    _ids: pl.Series | None = None  # of the rows that a target is being given

    def _run(self, step: Step) -> None:
        if step.transform == "union" and any(name == step.name for name, _ in self.unfed):
            fed = [name for name in step.inputs if (step.name, name) not in self.unfed]
            step = replace(step, inputs=tuple(fed))
        if step.transform in ("select", "apply_mapping") and ID_COLUMN in self.rows(step.inputs[0]).table.columns:
            is_list = step.transform == "select"
            kept = [*names(step.settings), ID_COLUMN] if is_list else {**step.settings, ID_COLUMN: None}
            step = replace(step, settings=kept)
        super()._run(step)

    def _fit(self, name: str) -> None:
        node = self.job.targets[name].input
        given = self.rows(node)
        self._ids, self.done[node] = _parted(given)
        super()._fit(name)
        self.done[node] = given

    def _pass_gate(self, name: str, gate: Gate, rows: Rows, references: Mapping[str, Table]) -> Rows:
        if name not in self.traced:
            return super()._pass_gate(name, gate, rows, references)
        ids, bare = (self._ids, rows) if gate.is_key else _parted(rows)
        gate = replace(gate, rules=row_rules(gate.rules))
        if not gate.rules or not rows.size:
            return rows
        if ids is not None:  # or else the release itself sends what fails here to this gate's quarantine
            self._require_passing(name, gate, bare.table, references, ids)
        for rule, segment in () if gate.is_key else on_uniqueness(parse(gate.rules)):
            if (loaded := self._loaded_with(name, rule, segment)) is not None:
                text = not_loaded(rule.arguments, rule.where.value if rule.where else None, segment)
                unique = replace(gate, rules=f"Rules = [{text}]", new_key=tuple(rule.arguments))
                self._require_passing(name, unique, bare.table, {LOADED: loaded}, ids)
        return rows

    def _require_passing(
        self, name: str, gate: Gate, table: Table, references: Mapping[str, Table], ids: pl.Series | None
    ) -> None:
        with doing(f'the gate "{name}"'):
            decision = decide(name, gate, table, references, self.engine, self.terms(name), lambda stage, rows: None)
            if ids is not None and not decision.quarantined and not gate.new_key:
                return  # a rule that cannot run halts the release itself
            if decision.result.passed:
                return
            if ids is None or not decision.quarantined:
                raise HaltError(f'the gate "{name}" refuses these rows: {decision.result.rules[-1].message}')
            failed = decision.result.rows().select(FAIL_COLUMN).collect().with_columns(ids)
        failed = failed.filter(pl.col(FAIL_COLUMN).list.len() > 0).explode(FAIL_COLUMN)
        raise StillFailing(failed.with_columns(pl.col(FAIL_COLUMN).replace(_in_plain_words(decision.result, gate))))

    def _loaded_with(self, gate: str, rule: Rule, segment: tuple[str, ...]) -> Table | None:
        """The rule's columns in the rows that the delivery has given already, with which a released row may clash."""
        found, is_kept = [], False
        for name in (each for each in self.job.targets if gate in self.job.upstream(each)):
            store, receipts = self.sinks[name].store, self.loads[name].joins
            with doing(self.sinks[name].title):
                loaded = store.given(self.engine, receipts) if receipts else store.read(self.engine)
                theirs = {each: self._name_in(name, gate, each, loaded) for each in (*rule.arguments, *segment)}
                is_kept |= loaded is None or all(theirs.values())
                if loaded is not None and all(theirs.values()):
                    loaded = typed(loaded, set(theirs.values()))
                    found.append(selected(loaded, (column(old).alias(new) for new, old in theirs.items())))
        if not is_kept and any(gate in self.job.upstream(each) for each in self.job.targets):
            raise RefusalError.advising(
                f"no target keeps the columns of {rule}, so it cannot be told whether these rows repeat loaded ones. "
                "Correct the delivery's file, and run the job with ",
                REPLACE.later,
            )
        return self.engine.stack(found) if found else None

    def _name_in(self, target: str, gate: str, name: str, loaded: Table | None) -> str:
        """The name that a column of the gate has in the target, or nothing."""
        names = {name.lower()}
        for step in self.job.steps.values():
            if step.name != gate and step.name in self.job.upstream(target) and gate in self.job.upstream(step.name):
                place = next(at for at, each in enumerate(step.inputs) if gate in self.job.upstream(each))
                after = {old: names_after(step, place, old) for old in names}
                names = {new for old, each in after.items() for new in ({old} if each is None else each)}
        present = (find_column(each, loaded.columns) for each in sorted(names)) if loaded else ()
        return next(filter(None, present), "")


def _in_plain_words(result: Result, gate: Gate) -> dict[str, str]:
    """Return what to call each rule: without the labels that a release gives it, and a key's by what is wrong."""
    names = {rule.description: str(replace(rule.rule, labels=())) for rule in result.rules}
    if gate.new_key:
        names[result.rules[-1].description] = f"to be new: a loaded row has the same {listed(gate.new_key)}"
    return names


def _parted(rows: Rows) -> tuple[pl.Series | None, Rows]:
    """The rows' ids, and the rows without them."""
    table = rows.table
    if ID_COLUMN not in table.columns:
        return None, rows
    bare = replace(table, frame=table.frame.drop(ID_COLUMN), text_columns=table.text_columns - {ID_COLUMN})
    return table.frame.select(ID_COLUMN).collect().to_series(), rows._replace(table=bare)
