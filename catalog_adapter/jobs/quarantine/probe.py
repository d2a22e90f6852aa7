"""Finds which rows from quarantine a gate or a key would still refuse, before any of them is loaded."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import polars as pl

from catalog_adapter.jobs.definition.model import Gate, Step
from catalog_adapter.jobs.definition.values import names
from catalog_adapter.jobs.errors import doing
from catalog_adapter.jobs.gate import LOADED, decide, not_loaded
from catalog_adapter.jobs.row_rules import row_rules, unique_columns
from catalog_adapter.jobs.running.flow import Flow
from catalog_adapter.jobs.running.rejects import ID_COLUMN
from catalog_adapter.jobs.running.rows import Rows
from dqdl.names import find_column
from dqdl.sources.table import Table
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
        if ids is None or not gate.rules or not rows.size:
            return rows
        self._require_passing(name, gate, bare.table, references, ids)
        for columns in () if gate.is_key else unique_columns(parse(gate.rules)):
            if (loaded := self._loaded_with(name, columns)) is not None:
                unique = replace(gate, rules=f"Rules = [{not_loaded(columns)}]", new_key=tuple(columns))
                self._require_passing(name, unique, bare.table, {LOADED: loaded}, ids)
        return rows

    def _require_passing(
        self, name: str, gate: Gate, table: Table, references: Mapping[str, Table], ids: pl.Series
    ) -> None:
        with doing(f'the gate "{name}"'):
            decision = decide(name, gate, table, references, self.engine, self.terms(name), lambda stage, rows: None)
            if not decision.quarantined:  # a rule that cannot run halts the release itself
                return
            failed = decision.result.rows().select(FAIL_COLUMN).collect().with_columns(ids)
        raise StillFailing(failed.filter(pl.col(FAIL_COLUMN).list.len() > 0).explode(FAIL_COLUMN))

    def _loaded_with(self, gate: str, columns: list[str]) -> Table | None:
        """The rows that the delivery has given already, with which a value that was to be unique in it may clash."""
        for name in (each for each in self.job.targets if gate in self.job.upstream(each)):
            store, receipts = self.outlets[name].store, self.loads[name].joins
            with doing(self.outlets[name].title):
                loaded = store.given(self.engine, receipts) if receipts else store.read(self.engine)
            if loaded is not None and all(find_column(each, loaded.columns) for each in columns):
                return loaded
        return None


def _parted(rows: Rows) -> tuple[pl.Series | None, Rows]:
    """The rows' ids, and the rows without them."""
    table = rows.table
    if ID_COLUMN not in table.columns:
        return None, rows
    bare = replace(table, frame=table.frame.drop(ID_COLUMN), text_columns=table.text_columns - {ID_COLUMN})
    return table.frame.select(ID_COLUMN).collect().to_series(), rows._replace(table=bare)
