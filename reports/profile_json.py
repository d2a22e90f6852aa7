"""A profile as plain data, for JSON."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import Decimal

from dqdl.common.display import show_plainly
from recommender.records import Bin, ColumnProfile, Profile, Quantile, ValueCount
from reports.privacy import with_masked_names


def to_dict(profile: Profile, *, values: bool = False) -> dict[str, object]:
    """Without `values` it holds no data value: no extremes, quantiles, bins, commonest values or placeholders."""
    profile = profile if values else with_masked_names(profile)
    findings = [
        {"columns": each.columns, "message": each.message} | ({"values": _records(each.values)} if values else {})
        for each in profile.findings
    ]
    return {
        "name": profile.name,
        "rows": profile.rows,
        "sampled_rows": profile.sampled_rows,
        "columns": [_shape(column) | (_values(column) if values else {}) for column in profile.columns],
        "findings": findings,
        "notes": profile.notes,
    }


def _shape(column: ColumnProfile) -> dict[str, object]:
    return {
        "name": column.name,
        "kind": str(column.kind),
        "type": column.type,
        "nulls": column.nulls,
        "distinct": column.distinct,
        "identifying": column.identifying,
        "mean": None if column.identifying else column.mean,
        "deviation": column.deviation,
        "lengths": column.lengths,
        "patterns": _records(column.patterns),
    }


def _values(column: ColumnProfile) -> dict[str, object]:
    return {
        "mean": column.mean,
        "minimum": _plain(column.minimum),
        "maximum": _plain(column.maximum),
        "quantiles": _records(column.quantiles),
        "histogram": _records(column.histogram),
        "commonest": _records(column.commonest),
        "placeholders": _records(column.placeholders),
    }


def _records(items: Iterable[ValueCount | Quantile | Bin]) -> list[dict[str, object]]:
    return [{name: _plain(value) for name, value in item._asdict().items()} for item in items]


def _plain(value: object) -> object:
    return value if isinstance(value, Decimal) else show_plainly(value)
