"""Writes a table's schema and rules as an ODCS contract."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl
import yaml

from catalog_adapter.catalog.hive_types import hive_type
from catalog_adapter.interchange.odcs import DESCRIBED, ENGINE, column_digest
from dqdl.rules.base import Dimension
from dqdl.rules.sentences import dimension, sentence
from dqdl.syntax.tree import Composite, Parameter, Rule, Ruleset

_DIMENSIONS = {Dimension.VALIDITY: "conformity", Dimension.VOLUME: "coverage"}
_LOGICAL: dict[Any, str] = {
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "timestamp",
    pl.Time: "time",
    pl.Struct: "object",
    pl.List: "array",
    pl.Array: "array",
}


def export_odcs(name: str, columns: Mapping[str, pl.DataType], ruleset: Ruleset) -> str:
    """Return the contract's YAML. It has every rule as DQDL, and the simplest also in words that other tools know."""
    is_plain = replace(ruleset, rules=()) == Ruleset()
    whole = {"type": "custom", "engine": ENGINE, "name": "ruleset", "implementation": str(ruleset)}
    properties = [_property(column, dtype, ruleset) for column, dtype in columns.items()]
    table = {
        "name": name.rpartition(".")[2],
        "logicalType": "object",
        "physicalType": "table",
        "customProperties": [{"property": DESCRIBED, "value": " ".join(map(column_digest, properties))}],
        "properties": properties,
        "quality": [_check(number, rule) for number, rule in enumerate(ruleset.rules, start=1)]
        if is_plain
        else [whole],
    }
    contract = {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": name,
        "name": name,
        "version": "1.0.0",
        "status": "draft",
    }
    return yaml.safe_dump({**contract, "schema": [table]}, sort_keys=False, allow_unicode=True, width=120)


def _typed(dtype: Any) -> dict[str, Any]:
    logical = (
        "integer"
        if dtype.is_integer()
        else "number"
        if dtype.is_numeric()
        else _LOGICAL.get(dtype.base_type(), "string")
    )
    inner = {"items": _typed(dtype.inner)} if logical == "array" else {}
    return {"logicalType": logical, "physicalType": hive_type(dtype), **inner}


def _property(name: str, dtype: pl.DataType, ruleset: Ruleset) -> dict[str, Any]:
    kinds = {} if ruleset.default_labels else {"required": "IsComplete", "unique": "IsUnique"}
    flags = {flag: True for flag, kind in kinds.items() if Rule(kind, (Parameter(name),)) in ruleset.rules}
    return {"name": name, **_typed(dtype), **flags}


def _check(number: int, rule: Rule | Composite) -> dict[str, Any]:
    aspect = dimension(rule)
    return {
        "type": "custom",
        "engine": ENGINE,
        "name": f"rule {number}",
        "description": sentence(rule),
        "dimension": _DIMENSIONS.get(aspect, aspect.value),
        "implementation": str(rule),
    }
