"""Takes edited rows through what came before their gate, since that saw only their old values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from catalog_adapter.jobs.backends.rowwise import carried, typed
from catalog_adapter.jobs.definition.model import Step
from catalog_adapter.jobs.quarantine.lineage import (
    Formula,
    Leg,
    formulas,
    is_bookmarked,
    join_keys,
    name_at_end,
    names_after,
    prefixed,
    reads_of,
    selects,
    ways,
)
from catalog_adapter.jobs.quarantine.probe import Probe, held
from catalog_adapter.jobs.quarantine.values import as_text
from catalog_adapter.jobs.row_rules import binding_rules, is_on_uniqueness, names_read, queries_other_rows
from catalog_adapter.jobs.run.rejects import ID_COLUMN
from catalog_adapter.jobs.run.rows import Rows
from catalog_adapter.jobs.steps.transforms import transform
from catalog_adapter.runtime.errors import HaltError, RefusalError
from catalog_adapter.runtime.parameters import names
from dqdl.common.names import find_column, listed
from dqdl.common.numbers import counted
from dqdl.errors import DqdlError
from dqdl.frames.columns import column
from dqdl.sources.table import Table
from dqdl.validation import parse

_VALUE = "DataQualityValue"


class EarlierSteps:
    """Recomputes what steps made from edited cells, and finds the edited rows that a gate or a filter would stop."""

    def __init__(
        self, probe: Probe, before: pl.DataFrame, rows: pl.DataFrame, read: Callable[[pl.DataFrame], Rows]
    ) -> None:
        self.rows = rows  # that may go on
        self.refused: list[pl.DataFrame] = []
        self.notes: list[str] = []
        self.edits = {  # the ids of the rows that differ, by column
            each.name: set(rows[ID_COLUMN].filter(as_text(each).ne_missing(as_text(before[each.name]))))
            for each in rows.drop(ID_COLUMN)
        }
        self._probe, self._before, self._read = probe, before, read
        self._ahead: Sequence[Leg] = ()  # from the present step to the rows' own gate
        self._lost: dict[str, set[str]] = {}  # as `edits`, for stale columns that do not come so far
        self._stale: list[tuple[str, str, set[str]]] = []  # each column with its step and its rows

    def follow(self, node: str) -> None:
        """Go through the steps that lead to the node."""
        is_edited = any(self.edits.values())
        for way in ways(self._probe.job, node):
            self._lost = {}
            for at, leg in enumerate(way):
                self._ahead = way[at:]
                if leg.step.transform == "check":
                    self._judge(leg.step)
                elif is_edited:
                    self._take(leg)
        reasons = [
            held(
                ids - self.edits[name],
                f'must have "{name}" mended too, as the step "{step}" made it from an edited cell',
            )
            for name, step, ids in self._stale
        ]
        self._refuse(reasons)

    def _judge(self, step: Step) -> None:
        ruleset, probe = binding_rules(step.settings.rules), self._probe
        written = {replace(leaf, labels=()) for rule in parse(step.settings.rules).rules for leaf in rule.leaves()}
        for rule in ruleset.rules:
            reads = names_read(rule, ruleset, self.edits)
            edited, plain = self._edited(reads), replace(rule, labels=())
            if unjudged := self._edited(reads, even_changed=True) - edited:
                cells = f"the edits in {counted(len(unjudged), 'row')}"
                self.notes.append(f'{cells} were not held to {plain}, as a step after "{step.name}" changes the column')
            # An earlier release may have given another row the key that this one has always had.
            binds_all = is_on_uniqueness(rule) and plain in written and probe.may_be_repeated
            judged = set(self.rows[ID_COLUMN]) if binds_all else edited
            if not judged:
                continue
            table, ids = self._as_then(self.rows, reads, with_ids=False), self.rows[ID_COLUMN]
            references = probe.references(step.settings, rule, table)
            try:
                case = step.name, step.settings, replace(ruleset, rules=(rule,)), table, references, ids
                found = [] if queries_other_rows(rule) else [probe.failures_alone(*case)]
                if probe.needs_delivery(step.settings, rule):
                    found += probe.failures_among_loaded(*case, edited)
            except (HaltError, RefusalError):
                reason = f'cannot be held to {plain} of the gate "{step.name}" without columns that steps have dropped'
                found = [held(edited, f"{reason} or changed; correct the delivery's file instead")]
            self._refuse(each.filter(pl.col(ID_COLUMN).is_in(list(judged))) for each in found)

    def _take(self, leg: Leg) -> None:
        step = leg.step
        if step.transform == "python":
            self.notes.append(f'what the function of "{step.name}" made from edited cells is not computed again')
        if step.transform in ("filter", "route", "join"):
            self._require_kept(leg)
        lost: dict[str, set[str]] = defaultdict(set)
        for name, ids in self._lost.items():
            for new in names_after(leg, name):
                lost[new] |= ids
        made = [(name, each, self._edited(each.reads, even_changed=True)) for name, each in self._made(leg).items()]
        for name, formula, ids in (each for each in made if each[2]):
            if (ours := name_at_end(self._ahead[1:], name, self.edits)) is None:
                lost[name] |= ids
            elif ids := ids - self.edits[ours]:  # what a person wrote there stands
                self._stale.append((ours, step.name, ids - self._recompute(leg, name, formula, ours, ids)))
        self._lost = lost

    def _made(self, leg: Leg) -> dict[str, Formula]:
        """Return the columns that the step computes or looks up."""
        step, made = leg.step, formulas(leg.step)
        is_join = step.transform == "join" and step.settings.get("how") not in ("semi", "anti")
        if not (is_join or step.transform == "sql") or not self._edited(keys := join_keys(step, leg.place)):
            return made
        for place, node in enumerate(step.inputs):
            for name in () if place == leg.place else map(str.lower, self._probe.rows(node).table.columns):
                if name in keys or not (is_join or selects(step, node, name)):
                    continue
                if is_join and place:
                    is_taken = self._is_taken(other := prefixed(step, name))
                    made[other if is_taken else name] = Formula(keys, None if is_taken is None else name)
                else:
                    users = [new for new, each in made.items() if name in each.reads]
                    made |= {new: Formula(keys | made.get(new, Formula(keys)).reads) for new in (name, *users)}
        return made

    def _is_taken(self, name: str) -> bool | None:
        """Whether the join gave a column this prefixed name. None if a later step may have dropped it unnamed."""
        later = [leg.step for leg in self._ahead[1:]]
        dropped = (each.lower() for step in later if step.transform == "drop" for each in names(step.settings))
        if name_at_end(self._ahead[1:], name, self.edits) or name in dropped:
            return True
        return None if any(step.transform in ("select", "apply_mapping", "sql", "python") for step in later) else False

    def _recompute(self, leg: Leg, name: str, formula: Formula, ours: str, ids: set[str]) -> set[str]:
        """Give the rows the column's new values, and return those in which it is now right."""
        if formula.sql is None or ids & self._edited(formula.reads, even_changed=True) - self._edited(formula.reads):
            return set()
        given = formula.sql if leg.step.transform == "join" else _VALUE
        if given == _VALUE:
            leg = leg._replace(step=replace(leg.step, transform="derive", settings={_VALUE: formula.sql}))
        if (outputs := self._replayed(leg, formula.reads, ids)) is None:
            return set()
        stored = self._read(self._before.filter(pl.col(ID_COLUMN).is_in(list(ids)))).table
        parts = [
            carried(each, {ID_COLUMN: ID_COLUMN, _VALUE: find_column(given, each.columns) or ""}) for each in outputs
        ]
        parts.append(carried(stored, {ID_COLUMN: ID_COLUMN, _VALUE: ours}))
        frames = [
            typed(each).frame.unique(ID_COLUMN, keep="none").with_columns(part=at) for at, each in enumerate(parts)
        ]
        stacked = self._probe.engine.stack([Table("", each) for each in frames]).frame.collect()
        old, new, kept = (
            dict(zip(part[ID_COLUMN], as_text(part[_VALUE]), strict=True))
            for part in (stacked.filter(part=at) for at in range(3))
        )
        known = ids & old.keys() & new.keys()
        # The step must give the stored value from the old cells, or else it is not what made that value.
        changes = {each: new[each] for each in known if old[each] == kept[each] != new[each]}
        if changes:
            values = zip(self.rows[ID_COLUMN], as_text(self.rows[ours]), strict=True)
            self.rows = self.rows.with_columns(pl.Series(ours, [changes.get(*each) for each in values], pl.String))
            self.edits[ours] |= changes.keys()
            self.notes.append(f'{counted(len(changes), "value")} of "{ours}" recomputed, as by "{leg.step.name}"')
        return {each for each in known if new[each] in (old[each], kept[each])} | changes.keys()

    def _require_kept(self, leg: Leg) -> None:
        step = leg.step
        conditions = [step.settings] if step.transform == "filter" else step.settings.values()
        reads = join_keys(step, leg.place) if step.transform == "join" else set().union(*map(reads_of, conditions))
        if (ids := self._edited(reads)) and (outputs := self._replayed(leg, reads, ids)):
            old, new = (set(each.frame.select(ID_COLUMN).collect().to_series()) for each in outputs)
            cells = listed([name for name in sorted(reads) if self._edited([name])])
            self._refuse([held(old - new, f'would not come through "{leg.output}" with the edit to {cells}')])

    def _replayed(self, leg: Leg, reads: Collection[str], ids: set[str]) -> list[Table] | None:
        """Return what the step gives for these rows as they were, and as they are. None if it cannot be run again."""
        step, probe, outputs = leg.step, self._probe, []
        if leg.place or any(is_bookmarked(probe.job, each) for each in step.inputs[1:]):
            return None
        others = [probe.rows(each).table for each in step.inputs[1:]]
        for rows in (self._before, self.rows):
            table = self._as_then(rows.filter(pl.col(ID_COLUMN).is_in(list(ids))), reads, with_ids=True)
            try:
                tables = transform(step, probe.context, [Rows(table, len(ids)).for_step(step, 0).table, *others])
            except DqdlError:  # a column is gone, or a value is not of its type
                return None
            outputs.append(tables[step.outputs.index(leg.output)])
        return outputs

    def _as_then(self, rows: pl.DataFrame, names: Iterable[str], *, with_ids: bool) -> Table:
        """Return those of the present step's columns that the rows still have. With none, it gives their ids."""
        found: Mapping[str, str] = {name: ours for name in sorted(names) if (ours := self._ours(name))}
        ids = {ID_COLUMN: ID_COLUMN} if with_ids or not found else {}
        return carried(self._read(rows).table, {**found, **ids})

    def _ours(self, name: str, *, even_changed: bool = False) -> str | None:
        return name_at_end(self._ahead, name, self.edits, even_changed=even_changed)

    def _edited(self, names: Iterable[str], *, even_changed: bool = False) -> set[str]:
        """Return the rows in which one of these columns is no longer what the present step saw."""
        found: set[str] = set()
        for name in names:
            found |= self.edits.get(self._ours(name, even_changed=even_changed) or "", set())
            found |= self._lost.get(name, set())
        return found.intersection(self.rows[ID_COLUMN]) if found else found

    def _refuse(self, reasons: Iterable[pl.DataFrame]) -> None:
        for each in list(reasons):
            self.refused.append(each)
            self.rows = self.rows.filter(~column(ID_COLUMN).is_in(each[ID_COLUMN].implode()))
