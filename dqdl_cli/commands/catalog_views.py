"""What `dqdl catalog` prints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from catalog_adapter.catalog.glue.conversions import table_shape
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import Partition, TableRecord, given_options
from catalog_adapter.crawler.records import CrawlReport, TableChange
from catalog_adapter.crawler.schemas import table_differences
from dqdl.common.display import printable
from dqdl.common.numbers import counted
from dqdl.history.records import RunSummary
from dqdl_cli.commands.history_views import in_utc, result_of, score_of
from dqdl_cli.listings import as_json, as_table


def crawl(report: CrawlReport, form: str) -> str:
    if form == "json":
        changes = [
            {"table": str(name), "status": status, "differences": differences}
            | ({"location": found.location, "reason": found.reason, "files": found.files} if found else {})
            for name, status, found, differences in report.tables
        ]
        faults = [{"location": each.location, "message": each.message} for each in report.problems]
        return as_json(report._asdict() | {"tables": changes, "problems": faults})
    lines = [line for change in report.tables for line in _change(change)]
    files = f"; read {report.files_read:,} of {counted(report.files, 'file')}" if report.files else ""
    problems = f"; {counted(len(report.problems), 'problem')}" if report.problems else ""
    found = sum(change.status != "vanished" for change in report.tables)
    return _lines([*lines, f"{counted(found, 'table')}{files}{problems}"])


def _change(change: TableChange) -> Iterator[str]:
    name, status, found, differences = change
    if found is None:
        yield f"{status:10} {name}: kept and marked; remove it with: dqdl catalog drop {name}"
        return
    counts = {"column": len(found.columns), "file": found.files, "partition": len(found.partitions)}
    yield f"{status:10} {name}: {', '.join([found.format, *(counted(n, noun) for noun, n in counts.items() if n)])}"
    details = [f"why: {found.reason}"] if status == "created" else differences
    yield from (f"{'':10} {detail}" for detail in details)


def crawl_notes(report: CrawlReport) -> str:
    advice = "a table that holds such a file cannot be checked until it is mended, or left out with --exclude GLOB"
    warnings = [": ".join(filter(None, ["warning", each.message, each.detail])) for each in report.problems]
    return _lines([*warnings, *([advice] if warnings and report.files else []), *report.notes])


def tables(found: Sequence[TableRecord], runs: Mapping[TableName, RunSummary], form: str) -> str:
    if form == "json":
        return as_json([_shape(each, runs.get(each.name)) for each in found])
    rows = [
        (str(each.name), each.format, str(len(each.columns)), *_verdict(runs.get(each.name)), _state(each))
        for each in found
    ]
    headings = ("table", "format", "columns", "result", "score", "checked (UTC)", "state")
    return as_table(headings, rows, numeric=("columns", "score"))


def table(record: TableRecord, run: RunSummary | None, form: str) -> str:
    if form == "json":
        return as_json(_shape(record, run))
    facts = {
        "table": f"{record.name}, version {record.version}",
        "description": record.description,
        "location": record.location,
        "connection": record.connection,
        "format": record.format,
        "options": ", ".join(
            f"{name}={list(value) if isinstance(value, tuple) else value!r}"
            for name, value in given_options(record.options).items()
        ),
        "excluded": ", ".join(record.exclusions),
        "state": _state(record),
        "last check": "{}, score {}, at {} UTC".format(*_verdict(run)) if run else "none",
    }
    return _lines(f"{name:12} {fact}" for name, fact in facts.items() if fact) + "\n" + columns(record)


def columns(record: TableRecord) -> str:
    rows = [
        (
            each.name,
            each.type + " (declared)" * (each.declared and record.crawled),
            "yes" * (each in record.partition_keys),
            each.source if each.source and each.source != each.name else "",
            each.comment,
        )
        for each in record.all_columns
    ]
    return as_table(("column", "type", "partition key", "in the data", "comment"), rows)


def partitions(record: TableRecord, found: Sequence[Partition], form: str) -> str:
    keys = [key.name for key in record.partition_keys]
    found = sorted(found, key=lambda each: [value or "" for value in each.values])
    if form == "json":
        return as_json([{"Values": each.values, "StorageDescriptor": {"Location": each.location}} for each in found])
    rows = [(*("NULL" if value is None else value for value in each.values), each.location) for each in found]
    return as_table([*map(printable, keys), "location"], rows)


def versions(found: Sequence[TableRecord], form: str) -> str:
    if form == "json":
        return as_json(list(map(table_shape, found)))
    changes = ["; ".join(table_differences(*pair)) for pair in pairwise(found)]
    rows = [
        (str(each.version), in_utc(each.updated), change)
        for each, change in zip(found, [counted(len(found[0].columns), "column"), *changes], strict=True)
    ]
    return as_table(("version", "time (UTC)", "change"), rows, numeric=("version",))


def records(fields: Sequence[str], found: Iterable[Sequence[str | None]], form: str) -> str:
    if form == "json":
        return as_json([dict(zip(fields, each, strict=True)) for each in found])
    return as_table([name.replace("_", " ") for name in fields], [[value or "" for value in each] for each in found])


def _shape(record: TableRecord, run: RunSummary | None) -> dict[str, object]:
    latest = run and {"RunId": run.id, "Passed": run.passed, "Score": run.score, "CompletedOn": run.time}
    return {**table_shape(record), "LatestCheck": latest}


def _verdict(run: RunSummary | None) -> tuple[str, str, str]:
    return (result_of(run), score_of(run), in_utc(run.time)) if run else ("", "", "")


def _state(record: TableRecord) -> str:
    if record.refusal:
        return f"cannot be read: {record.refusal}"
    return f"vanished by {in_utc(record.vanished)} UTC" if record.vanished else ""


def _lines(lines: Iterable[str]) -> str:
    return "".join(printable(line) + "\n" for line in lines)
