"""Steps, from sections that fit the schema."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from catalog_adapter.catalog.names import is_table_name
from catalog_adapter.catalog.ruleset_basis import Basis
from catalog_adapter.jobs.definition.endpoints import check_type, read_quarantine
from catalog_adapter.jobs.definition.model import DEFAULT_GROUP, Batching, Gate, Step
from catalog_adapter.jobs.definition.rulesets import aliases_in, quarantines_rows
from catalog_adapter.jobs.definition.schema import TRANSFORMS
from catalog_adapter.runtime.document import Place
from catalog_adapter.runtime.parameters import PARAMETER, Filler, names, share
from catalog_adapter.runtime.rule_parameters import refuse_parameters
from catalog_adapter.runtime.validator import Section, suggestion
from dqdl.common.charsets import decode
from dqdl.common.names import listed
from dqdl.errors import RuleError, UsageError
from dqdl.lint.quarantine import impossible_quarantines
from dqdl.syntax.tree import Ruleset
from dqdl.validation import load, parse

_DQDL_TEXT = re.compile(r"\b(Rules|Analyzers)\s*=\s*\[")
_FUNCTION = re.compile(r"(.+):(\w+)")
_BY_A_COLUMN = 'add a step with derive: {{wanted: ":{name}"}} before the gate, and let the rule read that column'


class StepReader:
    def __init__(self, job_name: str, nodes: Sequence[str], targets: Sequence[str], filler: Filler) -> None:
        self._job_name, self._nodes, self._targets = job_name, list(nodes), list(targets)
        self._filler, self._mistakes = filler, filler.mistakes

    def read(self, name: str, section: Section) -> Step | None:
        transforms = [key for key in section if key in TRANSFORMS]
        if len(transforms) != 1:
            problem = f"it has {listed(transforms)}" if transforms else f"choose from {listed(list(TRANSFORMS), 30)}"
            self._mistakes.add(section.place, "a step takes exactly one transform", problem)
            return None
        (transform,) = transforms
        key = "inputs" if "inputs" in section else "input"
        if "inputs" in section and "input" in section:
            self._mistakes.add(section.key_at("inputs"), 'give "input" or "inputs", not both')
        given = names(section.get(key))
        if transform == "sql":
            given = tuple(dict.fromkeys([*given, *self._sql(section["sql"], section.at("sql"), is_query=True)]))
        self._check_count(transform, len(given), section.at(key))
        inputs = [self.node(each, section.at(key if key in section else transform)) for each in given]
        inputs = list(dict.fromkeys(inputs)) if transform == "sql" else inputs
        if "row_by_row" in section and transform != "python":
            self._mistakes.add(section.key_at("row_by_row"), '"row_by_row" goes with "python"')
        settings = self._settings(name, transform, section)
        return Step(name, transform, tuple(inputs), settings, section.get("row_by_row", False))

    def node(self, name: str, place: Place, *, or_target: bool = False) -> str:
        """Names ignore case, as they do in SQL."""
        known = self._nodes + self._targets if or_target else self._nodes
        if found := next((each for each in known if each.lower() == name.lower()), None):
            return found
        advice = suggestion(name, known, "sources and steps")
        if groups := [each for each in known if each.startswith(f"{name}.")]:
            advice = f"a route is read by its groups: {listed(groups)}"
        elif name in self._targets:
            advice = "a target can be a reference of a check, but not an input"
        self._mistakes.add(place, f'there is no source or step "{name}"', advice)
        return name

    def _check_count(self, transform: str, count: int, place: Place) -> None:
        if transform == "join" and count != 2:
            self._mistakes.add(place, "a join takes two inputs, as in input: [left, right]")
        elif transform == "union" and count < 2:
            self._mistakes.add(place, "a union takes two inputs or more, as in input: [a, b]")
        elif transform != "sql" and not count:
            self._mistakes.add(place, '"input" is missing')
        elif transform not in ("join", "union", "sql", "python") and count > 1:
            self._mistakes.add(place, f"{transform} takes one input")

    def _settings(self, name: str, transform: str, section: Section) -> Any:
        settings, place = section[transform], section.at(transform)
        if settings is False:
            self._mistakes.add(place, "a step cannot be turned off; remove it")
        match transform:
            case "check":
                return self._gate(name, settings if isinstance(settings, Section) else {"rules": settings}, place)
            case "python":
                return settings if callable(settings) else self._function(settings, place)
            case "filter":
                self._expression(settings, place)
            case "derive" | "route" | "aggregate":
                expressions = settings["columns"] if transform == "aggregate" else settings
                for key, text in expressions.items():
                    self._expression(text, expressions.at(key))
                if transform == "route" and DEFAULT_GROUP in settings:
                    self._mistakes.add(settings.key_at(DEFAULT_GROUP), "this group holds the rows that no other takes")
            case "fill_nulls":
                for key in (key for key, value in settings.items() if value is None):
                    advice = "give a value; text such as 'null' or '' needs quotes"
                    self._mistakes.add(settings.key_at(key), "null cannot fill a null", advice)
            case "apply_mapping":
                for field in settings.values():
                    if isinstance(field, Section) and "type" in field:
                        check_type(field["type"], field.at("type"), self._mistakes)
        return _plain(settings)

    def _expression(self, text: str, place: Place) -> None:
        if self._sql(text, place, is_query=False):
            self._mistakes.add(place, "an expression can read only its own input", "use a sql step")

    def _sql(self, text: str, place: Place, *, is_query: bool) -> list[str]:
        """Check a query, and return the tables that it reads."""
        from dqdl.sql.parser import parse_statement

        if pasted := PARAMETER.search(text):
            self._mistakes.add(place, "parameters are not pasted into SQL", f"write :{pasted[1]}, without quotes")
            return []
        try:
            statement = parse_statement(text, is_condition=not is_query)
        except RuleError as error:
            self._mistakes.add(place, str(error))
            return []
        for name in statement.placeholders:
            self._filler.require_parameter(name, place)
        return sorted(statement.tables)

    def _function(self, text: str, place: Place) -> str:
        if not (found := _FUNCTION.fullmatch(text)):
            self._mistakes.add(place, "expected FILE.py:FUNCTION or MODULE:FUNCTION")
        elif found[1].endswith(".py") and not (self._filler.folder / found[1]).is_file():
            self._mistakes.add(place, f"there is no file {self._filler.folder / found[1]}")
        return text

    def _gate(self, name: str, settings: Mapping[str, Any], place: Place) -> Gate:
        def at(key: str) -> Place:
            return settings.at(key) if isinstance(settings, Section) else place

        ruleset, batching = self._ruleset(settings["rules"], at("rules"))
        quarantine = read_quarantine(settings, self._filler)
        refuse_parameters(ruleset, self._filler, at("rules"), _BY_A_COLUMN)
        impossible = impossible_quarantines(ruleset)
        for _, message, help in impossible:
            self._mistakes.add(at("rules"), message, help)
        if not (quarantine or impossible) and quarantines_rows(ruleset):
            advice = "add quarantine: {path: FOLDER} beside the rules"
            self._mistakes.add(at("rules"), "some rules quarantine rows, and those have nowhere to go", advice)
        given = settings.get("references", {})
        given = given if isinstance(given, Mapping) else {each: each for each in names(given)}
        known = {each.lower() for each in self._nodes + self._targets}
        named = {
            alias: alias for alias in aliases_in(list(ruleset.leaves()), known) if alias not in map(str.lower, given)
        }
        references = {
            alias: node
            if is_table_name(node) and node.lower() not in known
            else self.node(node, at("references"), or_target=True)
            for alias, node in {**named, **given}.items()
        }
        dataset = self._filler.filled(settings.get("dataset", f"{self._job_name}.{name}"), at("dataset"))
        limit, composite = share(settings.get("max_quarantine", "50%")), settings.get("composite", "column")
        return Gate(str(ruleset), dataset, references, quarantine, limit, composite, batching=batching)

    def _ruleset(self, written: str, place: Place) -> tuple[Ruleset, Batching | None]:
        if _DQDL_TEXT.search(written):
            return parse(written, f"the rules of {place.path}"), _batching(written)
        path = Path(self._filler.location(written, place))
        try:
            return load(path), _batching(decode(path.read_bytes()).removeprefix("\ufeff"))
        except OSError as error:
            advice = (
                None if path.suffix == ".dqdl" else "a gate takes DQDL or a file of it; copy a saved ruleset to a file"
            )
            self._mistakes.add(place, f"cannot read {path}: {error.strerror}", advice)
            return Ruleset(), None


def _batching(rules: str) -> Batching | None:
    try:
        basis = Basis.of(rules)
    except UsageError:  # it is only a comment, and no verdict depends on it
        return None
    return (
        Batching(basis.batch_by, basis.period or "value", key) if basis.batch_by and (key := basis.batch_key) else None
    )


def _plain(value: Any) -> Any:
    return {key: _plain(item) for key, item in value.items()} if isinstance(value, Section) else value
