"""The rows that wait in a job's quarantines."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from catalog_adapter.jobs.backends.base import RowEngine
from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.quarantine.values import QuarantinedRows, as_text, read_stored
from catalog_adapter.jobs.run.rejects import ID_COLUMN
from catalog_adapter.jobs.state.deliveries import Deliveries, Delivery, in_order
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.parcels import Parcel
from catalog_adapter.jobs.targets.schema_fit import RUN_COLUMN
from catalog_adapter.jobs.targets.sinks import Sink
from catalog_adapter.runtime.errors import doing
from catalog_adapter.runtime.homes import run_folders
from dqdl.common.immutables import frozen
from dqdl.common.names import find_column
from dqdl.errors import UsageError
from dqdl.vocabulary.engine import FAIL_COLUMN


@frozen
class RowSelection:
    """Some of the waiting rows. What is None narrows nothing."""

    delivery: int | None = None
    rule: str | None = None  # a part of the text of one that they failed


@frozen
class Waiting:
    """Rows of one parcel."""

    delivery: int
    parcel: Parcel
    ids: pl.Series
    rules: pl.Series  # for which each was set aside, as a list
    stored: QuarantinedRows

    @property
    def numbers(self) -> list[int]:
        return self.ids.str.strip_prefix(f"{self.parcel.name}_").cast(pl.Int64).to_list()

    def filter(self, mask: pl.Series) -> Waiting:
        return replace(self, ids=self.ids.filter(mask), rules=self.rules.filter(mask), stored=self.stored.filter(mask))

    def rows(self) -> pl.DataFrame:
        """Return them in the columns that their gate saw."""
        stored = self.stored.columns
        names = {name: find_column(name, stored) or name for name in self.parcel.columns or stored}
        return pl.DataFrame([self.stored.column(theirs).alias(name) for name, theirs in names.items()])


def waiting_rows(
    job: Job, sinks: Mapping[str, Sink], deliveries: Deliveries, engine: RowEngine, selection: RowSelection
) -> list[Waiting]:
    """Return the rows by parcel, oldest delivery first. Rows from before parcels were kept join the `deliveries`."""
    found: dict[str, tuple[pl.Series, QuarantinedRows]] = {}
    for sink in (each for each in sinks.values() if each.owners):
        with doing(sink.title):
            if (table := sink.store.read(engine)) is not None:
                stored = read_stored(table, is_csv=sink.store.address.format == "csv")
                ids = _with_older_ids(job, sink, stored, deliveries)
                names = pl.DataFrame({"name": ids.str.replace(r"_[0-9]+$", "")}).with_row_index()
                for (name,), part in names.partition_by("name", as_dict=True).items():
                    found[str(name)] = ids[part["index"]], stored.take(part["index"])
    if selection.delivery is not None and selection.delivery not in deliveries:
        raise UsageError(f"{job.name} has no delivery {selection.delivery}")
    chosen = (each for each in in_order(deliveries) if selection.delivery in (None, each.number))
    return [each for delivery in chosen for each in _open(delivery, found, selection.rule) if len(each.ids)]


def _open(
    delivery: Delivery, found: Mapping[str, tuple[pl.Series, QuarantinedRows]], rule: str | None
) -> Iterator[Waiting]:
    for parcel in delivery.parcels:
        if parcel.waiting and parcel.name in found:
            ids, stored = found[parcel.name]
            order = ids.str.pad_start(len(parcel.name) + 20).arg_sort()
            ids, stored = ids[order], stored.take(order)
            waiting = Waiting(delivery.number, parcel, ids, _causes(_rules(stored), parcel), stored)
            is_open = pl.Series(waiting.numbers).is_in(list(parcel.open_rows)) & ids.is_first_distinct()
            if rule is not None:
                is_open &= waiting.rules.list.join("\n").str.to_lowercase().str.contains(rule.lower(), literal=True)
            yield waiting.filter(is_open)


def _rules(stored: QuarantinedRows) -> pl.Series:
    rules = stored.column(FAIL_COLUMN)
    return rules.str.json_decode(pl.List(pl.String)) if rules.dtype == pl.String else rules


def _causes(rules: pl.Series, parcel: Parcel) -> pl.Series:
    """A good row may fail a rule that allows a share of failures, such as `> 5 with threshold > 0.1`."""
    return rules.list.filter(~pl.element().is_in(parcel.bystanders)) if parcel.bystanders else rules


def _with_older_ids(job: Job, sink: Sink, stored: QuarantinedRows, deliveries: Deliveries) -> pl.Series:
    """Return each row's id. Rows that were stored with none are numbered in the order of their values, run by run."""
    ids = stored.column(ID_COLUMN)
    if not ids.has_nulls():
        return ids
    foreign = [folder.id for other in Home(job.name, job.folder).others() for folder in run_folders(other)]
    first_rules = _rules(stored).list.first()
    owners = {rule: _owner_of(job, sink, rule or "") for rule in first_rules.unique()}
    values = pl.DataFrame([as_text(stored.column(name)) for name in stored.columns])
    older = pl.DataFrame(
        {
            "run": stored.column(RUN_COLUMN),
            "owner": [owners[rule] for rule in first_rules],
            "values": [json.dumps([each for each in row if each is not None]) for row in values.iter_rows()],
        }
    ).with_row_index()
    older = older.filter(ids.is_null() & ~older["run"].is_in(foreign)).sort("run", "owner", "values")
    known, numbered = {parcel.name for each in deliveries for parcel in each.parcels}, ids.to_list()
    for (run, owner), part in older.group_by("run", "owner", maintain_order=True):
        name = f"r{run}_{owner}"
        for number, at in enumerate(part["index"], 1):
            numbered[at] = f"{name}_{number}"
        if name not in known:
            time = datetime.strptime(str(run)[:15], "%Y%m%dT%H%M%S").replace(tzinfo=UTC).isoformat()
            parcels = [Parcel(name, str(owner), sink.location, part.height, time)]
            reason = "loaded before deliveries were recorded"
            delivery = deliveries.new(time, state="loaded", reason=reason, run=run, parcels=parcels)
            deliveries.put(replace(delivery, place=(0, delivery.number)))
    return pl.Series(ID_COLUMN, numbered, pl.String)


def _owner_of(job: Job, sink: Sink, rule: str) -> str:
    """The gate that has the rule, or else a target, whose key was the rule."""
    gates = [name for name in sink.owners if name in job.steps]
    keys = [name for name in sink.owners if name in job.targets]
    is_of_a_key = "IsPrimaryKey" in rule or "already_loaded" in rule or "is not loaded yet" in rule
    having = [name for name in gates if rule in job.steps[name].settings.rules]
    return (having or (keys if is_of_a_key else gates) or sink.owners)[0]
