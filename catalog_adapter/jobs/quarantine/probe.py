"""Finds which rows from quarantine a gate or a key would still refuse, before any of them is loaded."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import polars as pl

from catalog_adapter.jobs.backends.rowwise import selected, typed
from catalog_adapter.jobs.definition.model import Gate, Step
from catalog_adapter.jobs.gate import LOADED, decide, not_loaded
from catalog_adapter.jobs.quarantine.backlog import Waiting
from catalog_adapter.jobs.quarantine.lineage import is_bookmarked, name_at_end, ways
from catalog_adapter.jobs.row_rules import (
    binding_rules,
    is_on_uniqueness,
    is_row_by_row,
    looks_at_other_rows,
    names_read,
    queries_other_rows,
    row_rules,
    segments_of,
    tables_queried,
)
from catalog_adapter.jobs.run.flow import Flow
from catalog_adapter.jobs.run.rejects import ID_COLUMN
from catalog_adapter.jobs.run.rows import Rows
from catalog_adapter.jobs.state.deliveries import Delivery
from catalog_adapter.jobs.steps.lineage import names_after
from catalog_adapter.jobs.steps.transforms import KEEPING_ROWS
from catalog_adapter.runtime.advice import REPLACE
from catalog_adapter.runtime.errors import HaltError, RefusalError, doing
from catalog_adapter.runtime.parameters import names
from dqdl.common.names import find_column, listed
from dqdl.errors import RulesetError
from dqdl.frames.columns import column
from dqdl.results.result import Result
from dqdl.sources.table import Table
from dqdl.syntax.tree import Composite, Rule, Ruleset
from dqdl.validation import parse
from dqdl.vocabulary.engine import FAIL_COLUMN


class StillFailing(Exception):
    """Ends a probe at the first gate that refuses rows, since later steps may be unable to compute with those."""

    def __init__(self, reasons: pl.DataFrame) -> None:
        self.reasons = reasons


def held(ids: Iterable[str], reason: str) -> pl.DataFrame:
    """Return the ids, each with why its row waits, in words that can follow "3 rows"."""
    return pl.DataFrame({ID_COLUMN: pl.Series(sorted(ids), dtype=pl.String)}).with_columns(
        pl.lit(reason).alias(FAIL_COLUMN)
    )


@dataclass(kw_only=True)
class Probe(Flow):
    """A flow whose rows carry their ids for as long as its steps hand that column on."""

    traced: Collection[str]  # the gates and targets that the rows reach
    delivery: Delivery
    waiting: Waiting
    edits: Mapping[str, set[str]]  # the ids of the rows that were edited, by column
    _ids: pl.Series | None = None  # of the rows that a target is being given

    def _run(self, step: Step) -> None:
        if step.transform == "union" and any(name == step.name for name, _ in self.unfed):
            fed = [name for name in step.inputs if (step.name, name) not in self.unfed]
            step = replace(step, inputs=tuple(fed))
        if step.transform in ("select", "apply_mapping") and ID_COLUMN in self.rows(step.inputs[0]).table.columns:
            is_list = step.transform == "select"
            kept = [*names(step.settings), ID_COLUMN] if is_list else {**step.settings, ID_COLUMN: None}
            step = replace(step, settings=kept)
        if step.transform == "sql":
            given = [name for name in step.inputs if ID_COLUMN in self.rows(name).table.columns]
            step = replace(step, settings=_with_ids(step.settings, given[0])) if len(given) == 1 else step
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
        if not rows.size:
            return rows
        ids, bare = (self._ids, rows) if gate.is_key else _parted(rows)
        numbers = pl.int_range(rows.size, eager=True).cast(pl.String).alias(ID_COLUMN) if ids is None else ids
        ruleset, found = binding_rules(gate.rules), []
        # Without ids, the release itself sends what fails here to this gate's quarantine.
        if ids is not None and (alone := row_rules(gate.rules)):
            with suppress(HaltError):  # a rule that cannot run halts the release itself
                found.append(self._failures(name, replace(gate, rules=alone), bare.table, references, ids))
        for rule in () if gate.is_key else ruleset.rules:
            if self.needs_delivery(gate, rule):
                one, doubtful = replace(ruleset, rules=(rule,)), self._doubtful(name, gate, rule, ruleset, numbers)
                try:
                    found += self.failures_among_loaded(name, gate, one, bare.table, references, numbers, doubtful)
                except HaltError:
                    if not any(each.height for each in found):  # or else their values may be what broke the rule
                        raise
        if found and (failures := pl.concat(found)).height:
            if ids is None:
                raise HaltError(f'the gate "{name}" refuses these rows, as some {failures[FAIL_COLUMN][0]}')
            raise StillFailing(failures)
        return rows

    @property
    def may_be_repeated(self) -> bool:
        """Whether a release has added rows to a delivery whose own met every halting rule."""
        closures = (each for parcel in self.delivery.parcels for each in parcel.closures)
        return not self.delivery.approval and any(each.run for each in closures)

    def needs_delivery(self, gate: Gate, rule: Rule | Composite) -> bool:
        return looks_at_other_rows(rule) or bool(self._emptied(gate, rule))

    def references(self, gate: Gate, rule: Rule | Composite, table: Table) -> dict[str, Table]:
        """Return those that the rule needs."""
        used = tables_queried(rule) | {
            each.lower().partition(".")[0] for leaf in rule.leaves() for each in leaf.arguments
        }
        rows = Rows(table, table.count())
        return {alias: self._reference(node, rows) for alias, node in gate.references.items() if alias.lower() in used}

    def failures_alone(
        self, name: str, gate: Gate, one: Ruleset, table: Table, references: Mapping[str, Table], ids: pl.Series
    ) -> pl.DataFrame:
        return self._failures(name, replace(gate, rules=str(one)), table, references, ids)

    def failures_among_loaded(
        self,
        name: str,
        gate: Gate,
        one: Ruleset,
        table: Table,
        references: Mapping[str, Table],
        ids: pl.Series,
        doubtful: Iterable[str],
    ) -> list[pl.DataFrame]:
        """Judge the rows by one rule, together with those that their delivery has loaded.

        Where those cannot all be had, the `doubtful` rows wait: the gate has never passed them as they are.
        """
        (rule,) = one.rules
        if is_on_uniqueness(rule):
            segment = segments_of(rule, one)
            if (loaded := self._loaded_with(name, rule, segment)) is None:
                return []
            text = not_loaded(rule.arguments, rule.where.value if rule.where else None, segment)
            unique = replace(gate, rules=f"Rules = [{text}]", new_key=tuple(rule.arguments))
            return [self._failures(name, unique, table, {**references, LOADED: loaded}, ids)]
        reads = names_read(rule, one, table.columns)
        parts = list(self._loaded(name, table.columns, [each for each in table.columns if each.lower() in reads]))
        whole = [part for part, is_whole in parts if is_whole][:1]
        stacks = [
            table if part is None else self.engine.stack([typed(table), part])
            for part in whole or [part for part, _ in parts] or [None]
        ]
        found = [self.failures_alone(name, gate, one, each, references, ids) for each in stacks]
        if emptied := self._emptied(gate, rule):
            cause = f"{listed(emptied)} has no rows in a release"
        elif not (whole if queries_other_rows(rule) else parts):  # only a repeat of a row that is kept does harm
            cause = "no target has all of the delivery's rows with that rule's columns unchanged"
        else:
            return found
        reason = f"cannot be judged by {replace(rule, labels=())}, as {cause}; correct the delivery's file instead"
        return [*found, held(doubtful, reason)]

    def dropped(self, ids: pl.Series) -> pl.DataFrame | None:
        """Return the rows that reach no target, each with the step that drops it. None if the ids are not handed on."""
        targets = [name for name in self.traced if name in self.job.targets]
        inputs = [_parted(self.rows(self.job.targets[name].input))[0] for name in targets]
        left = set(ids).difference(*(each for each in inputs if each is not None)) if targets else set()
        if left and any(each is None for each in inputs):
            return None
        found = [held((), "")]
        for step in reversed(list(self.job.steps.values())):
            if left and any(step.name in self.job.upstream(name) for name in targets):
                given = (_parted(self.done[name])[0] for name in step.inputs if name in self.done)
                own = left & set().union(*(each for each in given if each is not None))
                found.append(held(own, f'would reach no target past the step "{step.name}"; mend or discard such rows'))
                left -= own
        return pl.concat(found)

    def _doubtful(self, name: str, gate: Gate, rule: Rule | Composite, ruleset: Ruleset, ids: pl.Series) -> set[str]:
        """Return the rows that did not pass such a rule with the whole delivery, or have been edited since."""
        if name != self.waiting.parcel.owner:
            return set(ids)

        @cache
        def is_alike(text: str) -> bool:
            try:
                (failed,) = parse(f"Rules = [{text}]").rules
            except RulesetError:
                return True
            return self.needs_delivery(gate, failed)

        reads = names_read(rule, ruleset, self.edits)
        causes = zip(self.waiting.ids, self.waiting.rules.to_list(), strict=True)
        found = {each for each, texts in causes if any(map(is_alike, texts))}
        return found.union(*(rows for each, rows in self.edits.items() if each.lower() in reads)).intersection(ids)

    def _emptied(self, gate: Gate, rule: Rule | Composite) -> list[str]:
        """Return the references in the rule's SQL that held rows of the delivery."""
        nodes = {alias: node for alias, node in gate.references.items() if node not in self.job.targets}
        used = tables_queried(rule) if nodes else ()
        return [alias for alias, node in nodes.items() if alias.lower() in used and is_bookmarked(self.job, node)]

    def _failures(
        self, name: str, gate: Gate, table: Table, references: Mapping[str, Table], ids: pl.Series
    ) -> pl.DataFrame:
        """Return what the table's first rows, which have these ids, fail. Raises HaltError if a rule cannot run."""
        terms = replace(self.terms(name), history=None, by_row=True)
        with doing(f'the gate "{name}"'):
            decision = decide(name, gate, table, references, self.engine, terms, lambda stage, rows: None)
            if decision.result.passed:
                return held((), "")
            if not decision.quarantined:
                raise HaltError(f'the gate "{name}" refuses these rows: {decision.halt}')
            marks: pl.DataFrame = decision.result.rows().select(FAIL_COLUMN).collect()
        failed = marks.head(len(ids)).with_columns(ids).filter(pl.col(FAIL_COLUMN).list.len() > 0).explode(FAIL_COLUMN)
        words = pl.col(FAIL_COLUMN).replace(_in_plain_words(decision.result, gate))
        return failed.select(ID_COLUMN, ("still failed " + words).alias(FAIL_COLUMN))

    def _loaded(self, gate: str, columns: Sequence[str], needed: Sequence[str]) -> Iterator[tuple[Table | None, bool]]:
        """Yield the delivery's rows from each target that has the `needed` columns, and whether they are all there."""
        delivery = self.delivery
        passed = None if delivery.rows_in is None else delivery.rows_in - delivery.waiting - delivery.discarded
        if passed == 0:
            yield None, True
            return
        for name in self._targets_below(gate):
            store, receipts = self.sinks[name].store, self.loads[name].joins
            with doing(self.sinks[name].title):
                if (loaded := store.given(self.engine, receipts) if receipts else store.read(self.engine)) is None:
                    yield None, False
                    continue
                way, *others = ways(self.job, self.job.targets[name].input, gate)
                filled = {
                    each.lower() for leg in way if leg.step.transform == "fill_nulls" for each in leg.step.settings
                }
                theirs = {each: found for each in columns if (found := name_at_end(way, each, loaded.columns))}
                if others or not all(each in theirs for each in needed):
                    continue
                size, loaded = loaded.count(), typed(loaded, set(theirs.values()))
            keeps_rows = all(leg.step.transform in (*KEEPING_ROWS, "derive", "check") for leg in way)
            is_appended = bool(receipts) and store.address.mode == "append"
            is_whole = size == passed or (keeps_rows and (is_appended or size == delivery.loaded))
            is_whole &= not any({each.lower(), theirs[each].lower()} & filled for each in needed)
            yield selected(loaded, (column(old).alias(new) for new, old in theirs.items())), is_whole

    def _loaded_with(self, gate: str, rule: Rule, segment: tuple[str, ...]) -> Table | None:
        """The rule's columns in the rows that the delivery has given already, with which a released row may clash."""
        found, is_kept = [], False
        for name in self._targets_below(gate):
            store, receipts = self.sinks[name].store, self.loads[name].joins
            with doing(self.sinks[name].title):
                loaded = store.given(self.engine, receipts) if receipts else store.read(self.engine)
                theirs = {each: self._name_in(name, gate, each, loaded) for each in (*rule.arguments, *segment)}
                is_kept |= loaded is None or all(theirs.values())
                if loaded is not None and all(theirs.values()):
                    loaded = typed(loaded, set(theirs.values()))
                    found.append(selected(loaded, (column(old).alias(new) for new, old in theirs.items())))
        if not is_kept and self._targets_below(gate):
            raise RefusalError.advising(
                f"no target keeps the columns of {rule}, so it cannot be told whether these rows repeat loaded ones. "
                "Correct the delivery's file, and run the job with ",
                REPLACE.later,
            )
        return self.engine.stack(found) if found else None

    def _targets_below(self, gate: str) -> list[str]:
        """Another target of an earlier gate may hold these very rows already."""
        return [name for name in self.job.targets if name in self.traced and gate in self.job.upstream(name)]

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


def _with_ids(query: str, table: str) -> str:
    """Return the query with the ids among its columns, if it selects straight from the table that has them."""
    from sqlglot import exp

    from dqdl.sql.parser import parse_query

    tree = parse_query(query).tree
    is_plain = len(list(tree.find_all(exp.Select))) == 1 and not tree.find(exp.Star) and is_row_by_row(query, table)
    return re.sub(r"(?i)^\s*select\b(\s+all\b)?", f"select {ID_COLUMN}, ", query) if is_plain else query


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
