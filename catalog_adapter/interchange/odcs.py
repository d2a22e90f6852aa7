"""Makes a ruleset of each table of an ODCS v3 contract. Where the standard is unclear, it follows datacontract-cli."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from catalog_adapter.interchange import translations as sql
from catalog_adapter.interchange.column_types import stored_type, type_rules
from catalog_adapter.interchange.translations import NotCarried, Translation, filtered, literal, load_yaml, number
from catalog_adapter.interchange.warehouse_sql import GUARD, in_spark_sql, quoted
from dqdl.errors import UsageError
from dqdl.rules.types.data_type import DATE_FORMATS
from dqdl.syntax.strings import quote_plain
from dqdl.validation import parse

ENGINE = "dqdl"
DESCRIBED = "dqdlDescribedColumns"  # the digests of the columns that an export lists only to describe them
_OPERATORS = {
    "mustBe": "=",
    "mustNotBe": "!=",
    "mustBeGreaterThan": ">",
    "mustBeGreaterOrEqualTo": ">=",
    "mustBeLessThan": "<",
    "mustBeLessOrEqualTo": "<=",
}
_BREACHES = {"minimum": "<", "maximum": ">", "exclusiveMinimum": "<=", "exclusiveMaximum": ">="}
_ONLY_WARN = ("info", "warn", "warning", "low", "minor", "trivial")
_CHECKS = ("required", "unique", "primaryKey", "enum", "logicalTypeOptions", "quality", "relationships")
_TYPES = ("logicalType", "physicalType")
_MEASURABLE_LEVELS = ("latency", "ly", "freshness", "retention", "re")
_TABLE = re.compile(r"\$?\{(?:object|table|model)\}")
_COLUMN = re.compile(r"""(["`']?)\$?\{(?:property|column|field)\}\1""")

Entry = Mapping[str, Any]


class _Measure(NamedTuple):
    rule: str  # which lacks its condition
    where: str | None = None
    guards: Sequence[str] = ()


def import_odcs(path: Path, dialect: str = "duckdb", database: str | None = None) -> list[Translation]:
    """Return each table's rules. `dialect` and `database` are as for `import_dbt`."""
    contract = load_yaml(path)
    if not isinstance(contract, dict) or not str(contract.get("apiVersion")).startswith("v3"):
        raise UsageError(f"{path} is not an ODCS contract whose apiVersion is v3")
    tables = contract.get("schema") or []
    if not isinstance(tables, list) or not all(isinstance(each, dict) and "name" in each for each in tables):
        raise UsageError(f"{path}: schema must be a list of tables that each have a name")
    whole = Translation("the contract")
    with whole.trying("slaProperties"):
        levels = (each["property"] for each in contract.get("slaProperties") or ())
        whole.left_out += [
            f"slaProperties: {each}: service levels are not read" for each in levels if each in _MEASURABLE_LEVELS
        ]
    dates_have_times = contract["apiVersion"].startswith("v3.0")  # which had no type for timestamps
    found = [_Table(table, tables, dialect, database, dates_have_times).translation() for table in tables]
    return [each for each in (*found, whole) if each.rules or each.left_out]


def column_digest(column: Entry) -> str:
    """Return a digest of a column's name and types, which shows whether they were edited after an export."""
    declared = [_stored_name(column), *map(column.get, (*_TYPES, "items", "properties"))]
    return hashlib.sha256(json.dumps(declared, sort_keys=True, default=str).encode()).hexdigest()[:8]


def _stored_name(entry: Entry) -> str:
    return str(entry.get("physicalName") or entry["name"])


class _Table:
    def __init__(
        self, table: Entry, tables: Sequence[Entry], dialect: str, database: str | None, dates_have_times: bool
    ) -> None:
        self._table, self._tables, self._dialect, self._database = table, tables, dialect, database
        self._found, self._dates_have_times = Translation(_stored_name(table)), dates_have_times

    def translation(self) -> Translation:
        found, table = self._found, self._table
        with found.trying(place := str(table["name"])):
            columns = table.get("properties") or []
            self._quality(table, None, place)
            marks = (each for each in table.get("customProperties") or () if isinstance(each, dict))
            described = " ".join(str(each.get("value")) for each in marks if each.get("property") == DESCRIBED)
            if key := sorted(
                (each for each in columns if each.get("primaryKey")), key=lambda each: each.get("primaryKeyPosition", 0)
            ):
                self._add(
                    f"IsPrimaryKey {' '.join(quote_plain(_stored_name(each)) for each in key)}", f"{place}: primaryKey"
                )
            for column in columns:
                if column_digest(column) not in described:
                    self._add(f"ColumnExists {quote_plain(_stored_name(column))}", f"{place}.{column['name']}")
                    self._types(column, f"{place}.{column['name']}")
                self._column(column, f"{place}.{column['name']}")
            for link in table.get("relationships") or ():
                with found.trying(origin := f"{place}: relationships"):
                    found.add(
                        self._relationship([self._target(each)[1] for each in _listed(link["from"])], link), origin
                    )
        return found

    def _add(self, rule: str, origin: str) -> None:
        with self._found.trying(origin):
            self._found.add(rule, origin)

    def _types(self, column: Entry, place: str) -> None:
        found, name = self._found, _stored_name(column)
        logical, physical = (str(column.get(key) or "").lower() for key in _TYPES)
        stored, sizes = stored_type(physical, self._dialect) if physical else (None, [])
        if logical == "date" and (stored == "timestamp" or self._dates_have_times):
            logical = "timestamp"
        with found.trying(origin := f"{place}: logicalType"):
            for rule in type_rules(name, logical, [], _date_format(column)) if logical not in ("", stored) else ():
                found.add(rule, origin)
        with found.trying(origin := f"{place}: physicalType"):
            if physical and not (stored or logical):
                raise NotCarried(f"no rule tests for the type {physical}; give the column a logicalType")
            for rule in type_rules(name, stored, sizes, _date_format(column)) if stored else ():
                found.add(rule, origin)
        if _has_inner(column, _TYPES):
            found.left_out.append(f"{place}: the types of its fields or items are not tested")

    def _column(self, column: Entry, place: str) -> None:
        found, name = self._found, _stored_name(column)
        if column.get("required"):
            self._add(f"IsComplete {quote_plain(name)}", f"{place}: required")
        unique = f"IsUnique {quote_plain(name)}"
        if column.get("unique") and unique not in [str(rule) for rule, _ in found.rules]:
            self._add(filtered(unique, f"{sql.name(name)} is not null"), f"{place}: unique")  # all may be null
        options = {
            **(column.get("logicalTypeOptions") or {}),
            **({"enum": column["enum"]} if column.get("enum") else {}),
        }
        if layout := _date_format(column):
            self._add(next(type_rules(name, "date", [], layout)), f"{place}: format")
            del options["format"]
        for option, value in options.items():
            with found.trying(origin := f"{place}: {option}"):
                found.add(filtered("RowCount = 0", _breach(sql.name(name), option, value)), origin)
        for link in column.get("relationships") or ():
            with found.trying(origin := f"{place}: relationships"):
                found.add(self._relationship([name], link), origin)
        self._quality(column, name, place)
        if _has_inner(column, _CHECKS):
            found.left_out.append(f"{place}: the checks on its fields or items are not read")

    def _target(self, path: str) -> tuple[str, str]:
        """Return the stored names of `table.column`."""
        table_name, _, column_name = path.partition(".")
        tables = [each for each in self._tables if each["name"] == table_name]
        columns = [each for table in tables for each in table.get("properties") or () if each["name"] == column_name]
        if not columns:
            raise NotCarried(f"the contract has no column {path}")
        return _stored_name(tables[0]), _stored_name(columns[0])

    def _relationship(self, ours: Sequence[str], link: Entry) -> str:
        tables, theirs = zip(*map(self._target, _listed(link["to"])), strict=True)
        if len(set(tables)) > 1 or len(theirs) != len(ours):
            raise NotCarried("its two sides do not match")
        other = "primary" if tables[0] == self._found.name else ".".join(filter(None, [self._database, tables[0]]))
        return f"{sql.orphans(list(map(sql.name, ours)), other, list(map(sql.name, theirs)), None)} = 0"

    def _quality(self, holder: Entry, column: str | None, place: str) -> None:
        for check in holder.get("quality") or ():
            title = check.get("name") or check.get("metric") or check.get("rule") or check.get("type")
            with self._found.trying(origin := f"{place}: quality {title}"):
                if check.get("type") == "custom":
                    self._custom(check, origin)
                    continue
                for rule in _bounded(measure := self._measure(check, column), check):
                    self._found.add(rule, origin, warns=_warns(check))
                for guard in measure.guards:
                    self._found.add(f"{sql.query(guard)} = 0", f"{origin}: {GUARD}")

    def _custom(self, check: Entry, origin: str) -> None:
        if check.get("engine") != ENGINE:
            raise NotCarried(f"it is for the engine {check.get('engine')}")
        text = str(check["implementation"])
        ruleset = parse(text if re.search(r"(?m)^\s*(Rules|Analyzers)\s*=", text) else f"Rules = [{text}\n]")
        if (sections := replace(ruleset, rules=())) != type(ruleset)():
            if self._found.sections != type(ruleset)():
                raise NotCarried("another whole ruleset comes before it")
            self._found.sections = sections
        self._found.rules += [(sql.as_warning(rule) if _warns(check) else rule, origin) for rule in ruleset.rules]

    def _query(self, text: str, column: str | None) -> _Measure:
        def filled(found: re.Match[str]) -> str:
            if column is None:
                raise NotCarried(f"its SQL has {found[0]}, but it is a check of the table")
            return f"'{column}'" if found[1] == "'" else quoted(column, self._dialect)

        text = _COLUMN.sub(filled, _TABLE.sub("this_table", text))
        written = in_spark_sql(text, self._dialect, ("this_table", self._found.name.lower()))
        return _Measure(sql.query(written.text), guards=written.guards)

    def _measure(self, check: Entry, column: str | None) -> _Measure:
        if (kind := check.get("type", "library")) == "sql":
            return self._query(str(check["query"]), column)
        if kind != "library":
            raise NotCarried("it is only text" if kind == "text" else f"the type {kind} is not known")
        metric, arguments = check.get("metric") or check["rule"], check.get("arguments") or {}
        if (unit := check.get("unit", "rows")) not in ("rows", "percent", "%"):
            raise NotCarried(f"the unit {unit} is not known")
        if metric == "rowCount" and unit == "rows":
            return _Measure("RowCount")
        if metric == "duplicateValues":
            keys = (
                [column]
                if column
                else [self._target(f"{self._table['name']}.{each}")[1] for each in arguments["properties"]]
            )
            filled = " and ".join(f"{sql.name(each)} is not null" for each in keys)
            names = list(map(sql.name, keys))
            if unit == "rows":
                return _Measure(sql.query(sql.repeated_keys(names, filled)))
            # A share is of rows: only one value repeats in a column whose values are all the same.
            groups = f"select count(*) as n {sql.rows(filled)} group by {', '.join(names)}"
            count = f"select coalesce(sum(n - 1), 0) from ({groups})"
        elif column:
            where = _counted(sql.name(column), metric, arguments)
            if unit == "rows":
                return _Measure("RowCount", where)
            count = f"select count(*) {sql.rows(where)}"
        else:
            raise NotCarried(f"{metric} is not known as a metric of a table")
        return _Measure(sql.query(f"select coalesce(100 * ({count}) / nullif(count(*), 0), 0) from primary"))


def _warns(check: Entry) -> bool:
    return str(check.get("severity")).lower() in _ONLY_WARN


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _date_format(column: Entry) -> str | None:
    """Return the format of a column of dates, if it is one that ColumnDataType knows."""
    given = (column.get("logicalTypeOptions") or {}).get("format")
    return given if column.get("logicalType") == "date" and given in DATE_FORMATS else None


def _has_inner(column: Entry, keys: Sequence[str]) -> bool:
    inner = [*(column.get("properties") or ()), *filter(None, [column.get("items")])]
    return any(_has_inner(each, keys) or any(map(each.get, keys)) for each in inner)


def _values(values: Sequence[Any]) -> str:
    if len({isinstance(each, str) for each in values if each is not None}) > 1:
        raise NotCarried("its values mix text with others; put such words as NO and 01 in quotes")
    return ", ".join(literal(each) for each in values if each is not None)


def _breach(column: str, option: str, value: Any) -> str:
    """Return the condition that a row meets if it breaks an option. A null breaks none."""
    match option:
        case "minLength" | "maxLength":
            return f"length({column}) {'<' if option == 'minLength' else '>'} {number(value)}"
        case "pattern":
            return f"{column} not rlike {sql.regex(value)}"
        case "enum":
            return f"{column} not in ({_values([each['value'] if isinstance(each, dict) else each for each in value])})"
        case "multipleOf" if isinstance(value, int):
            return f"{column} % {number(value)} != 0"
        case _ if option in _BREACHES and not isinstance(value, bool):
            return f"{column} {_BREACHES[option]} {literal(value)}"
    raise NotCarried("no rule tests exactly that")


def _counted(column: str, metric: str, arguments: Entry) -> str:
    if metric == "nullValues":
        return f"{column} is null"
    if metric == "missingValues":
        others = _values(arguments.get("missingValues") or ())
        return f"{column} is null" + f" or {column} in ({others})" * bool(others)
    tests = [
        _breach(column, option, arguments[key])
        for key, option in (("validValues", "enum"), ("pattern", "pattern"))
        if key in arguments
    ]
    if metric != "invalidValues" or not tests:
        raise NotCarried(f"{metric}, with these arguments, is not known as a metric of a column")
    return " or ".join(tests)


def _bounded(measure: _Measure, check: Entry) -> Iterator[str]:
    def rule(operator: str, value: object) -> str:
        return filtered(f"{measure.rule} {operator} {number(value)}", measure.where)

    rules = [rule(operator, check[key]) for key, operator in _OPERATORS.items() if key in check]
    if "mustBeBetween" in check:
        low, high = check["mustBeBetween"]
        rules.append(f"({rule('>=', low)}) and ({rule('<=', high)})")
    if "mustNotBeBetween" in check:
        low, high = check["mustNotBeBetween"]
        rules.append(f"({rule('<', low)}) or ({rule('>', high)})")
    if not rules:
        raise NotCarried("it has no operator such as mustBe")
    return iter(rules)
