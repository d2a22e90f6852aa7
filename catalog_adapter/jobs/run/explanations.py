"""Explains a gate's failures while its rows can still be read, against the last good deliveries."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.gate import Decision
from catalog_adapter.jobs.run.flow import Flow
from catalog_adapter.jobs.sources.stamps import require_unchanged
from catalog_adapter.jobs.state.deliveries import Delivery, in_order
from dqdl.common.immutables import frozen
from dqdl.errors import DqdlError
from dqdl.results.default_explanations import explained, is_affordable
from dqdl.sources.table import Table

if TYPE_CHECKING:
    from catalog_adapter.jobs.run.queue import Queue

_DELIVERIES_COMPARED = 3


def explain_gates(flow: Flow, delivery: Delivery, queue: Queue | None, *, is_asked: bool) -> None:
    """Have each gate's result explained before it is noted: if it halts, if the job keeps samples, or if asked."""
    note = flow.on_gate

    def on_gate(name: str, decision: Decision) -> None:
        result = decision.result
        is_wanted = is_asked or flow.job.keep_samples or (decision.halt and is_affordable(result))
        if is_wanted and not all(rule.passed for rule in result.rules):
            from dqdl.explanations.targets import traced_rule

            flow.progress(f"{name}: explaining", 0)
            is_traced = any(traced_rule(rule) for rule in result.rules if not rule.passed)
            earlier = _Past(flow, queue, name).before(delivery) if queue and is_traced else []
            decision = replace(decision, result=explained(result, list(map(flow.engine.for_rules, earlier))))
        note(name, decision)

    flow.on_gate = on_gate


@frozen
class _Past:
    """What a gate would be given by deliveries that have been loaded."""

    flow: Flow
    queue: Queue
    gate: str

    def before(self, delivery: Delivery) -> list[Table]:
        """Return a table for each of the latest deliveries before this one that can still be read."""
        job, sources = self.flow.job, self.flow.bookmarked_sources(self.gate)
        # A user's function may do more than return rows, so it is never run a second time.
        if any(job.steps[name].transform == "python" for name in job.upstream(self.gate) if name in job.steps):
            return []
        loaded = in_order(
            each for each in self.queue.deliveries if each.state == "loaded" and each.place < delivery.place
        )
        fed = {name for name in sources if name in delivery.files}
        good = [each for each in loaded if fed and fed <= each.files.keys() and not (each.until or each.approval)]
        tables = []
        for each in good[-_DELIVERIES_COMPARED:]:
            with suppress(DqdlError, OSError):
                tables.append(self._input(each))
        return tables

    def _input(self, delivery: Delivery) -> Table:
        flow, batches = self.flow, self.queue.batches(delivery)
        for name in flow.bookmarked_sources(self.gate):
            require_unchanged(batches[name].stamps)
        whole = {name: rows for name, rows in flow.done.items() if name in batches and not batches[name].bookmark}
        again = Flow(
            _without_rules(flow.job),
            *(flow.context, flow.catalog, batches, flow.sinks, flow.terms, flow.loads, flow.progress),
            done=whole,
        )
        return again.rows(self.gate).table


def _without_rules(job: Job) -> Job:
    """Return the job with gates that let every row through."""
    gates = {name: step for name, step in job.steps.items() if step.transform == "check"}
    opened = {
        name: replace(step, settings=replace(step.settings, rules="", references={})) for name, step in gates.items()
    }
    return replace(job, steps={**job.steps, **opened})
