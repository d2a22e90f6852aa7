"""A job's YAML as a graph that can be edited. Comments, order and all that is not touched stay as they were."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from sqlglot import exp

from catalog_adapter.jobs.definition.model import Step, producer
from catalog_adapter.jobs.definition.schema import TRANSFORMS
from dqdl.errors import RuleError, UsageError
from dqdl.sql.parser import Statement, parse_query, table_name
from dqdl_console import comments

SECTIONS = ("sources", "steps", "targets")
_NAME = re.compile(r"\w[\w-]{0,63}")


class DraftNode(NamedTuple):
    name: str
    section: str
    kind: str
    inputs: Sequence[str]  # that are nodes
    outputs: Sequence[str]  # the names under which others take its rows


def _yaml(text: str = "") -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1_000_000
    indent = len(found[1]) if (found := re.search(r"(?m):[ \t]*(?:#.*)?\n( +)\w", text)) else 2
    yaml.indent(mapping=indent, sequence=indent + 2, offset=indent)
    return yaml


def parsed(text: str) -> Any:
    try:
        return _yaml().load(text)
    except Exception:  # the library lets out whatever a tag or a directive leads to
        raise UsageError("this is not valid YAML") from None


def inline(value: Any) -> Any:
    """Return the value such that it is written on one line."""
    if isinstance(value, Mapping):
        value = CommentedMap({key: inline(each) for key, each in value.items()})
    elif isinstance(value, list):
        value = CommentedSeq(map(inline, value))
    else:
        return value
    value.fa.set_flow_style()
    return value


def as_line(value: Any) -> str:
    _yaml().dump(inline([value]), stream := io.StringIO())
    return stream.getvalue().strip()[1:-1]


class JobDraft:
    def __init__(self, text: str) -> None:
        bare, self._comments = comments.parted(text)
        self._yaml, self.document = _yaml(bare), parsed(bare) or CommentedMap()
        if not isinstance(self.document, dict) or not all(
            isinstance(self.document.get(each) or {}, dict) for each in SECTIONS
        ):
            raise UsageError("a job has sources, steps and targets, each a mapping of names")

    @property
    def text(self) -> str:
        self._yaml.dump(self.document, stream := io.StringIO())
        return comments.joined(stream.getvalue(), self._comments)

    def _entries(self) -> Iterator[tuple[str, str, Any]]:
        return (
            (section, str(name), each)
            for section in SECTIONS
            for name, each in (self.document.get(section) or {}).items()
        )

    @property
    def nodes(self) -> list[DraftNode]:
        """Each after its inputs."""
        names, found = {name.lower(): name for _, name, _ in self._entries()}, {}
        for section, name, held in self._entries():
            settings = held if isinstance(held, dict) else {}
            kind = next((key for key in settings if key in TRANSFORMS), "step") if section == "steps" else section[:-1]
            read = [*_inputs(settings), *sorted(query.tables if (query := _query(settings)) else ())]
            inputs = dict.fromkeys(names.get(producer(each).lower(), name) for each in read)
            found[name] = DraftNode(
                name, section, kind, [each for each in inputs if each != name], _outputs(name, kind, settings)
            )
        try:
            return [
                found[name]
                for name in TopologicalSorter({name: each.inputs for name, each in found.items()}).static_order()
            ]
        except CycleError:
            raise UsageError("the steps lead round in a circle") from None

    def node(self, name: str) -> DraftNode:
        if not (found := [each for each in self.nodes if each.name == name]):
            raise UsageError(f'the job has no node "{name}"')
        return found[0]

    def settings(self, name: str) -> Any:
        """Return a node's mapping, which can be changed. A source that is only a path becomes one."""
        holder = self.document[self.node(name).section]
        key = next(each for each in holder if str(each) == name)
        if not isinstance(holder[key], dict):
            holder[key] = inline({"path": holder[key]} if holder[key] else {})
        return holder[key]

    def add(self, section: str, name: str, settings: Mapping[str, Any], after: str = "") -> str:
        """Add a node under the first free name like this one, and return that."""
        if not _NAME.fullmatch(name):
            raise UsageError("a name has at most 64 letters, digits, _ and -")
        taken = {each.lower() for _, each, _ in self._entries()}
        name = next(
            each for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3))) if each.lower() not in taken
        )
        if not self.document.get(section):
            later = [at for at, key in enumerate(self.document) if key in SECTIONS[SECTIONS.index(section) :]]
            self.document.pop(section, None)
            self.document.insert(min([*later, len(self.document)]), section, CommentedMap())
        names = list(map(str, holder := self.document[section]))
        holder.insert(names.index(after) + 1 if after in names else 0 if after else len(names), name, inline(settings))
        return name

    def insert_after(self, output: str, name: str, transform: Mapping[str, Any]) -> str:
        """Add a step that takes a node's rows, and give its own to all that took those."""
        added = self.add("steps", name, {"input": output, **transform}, after=self.node(producer(output)).name)
        self._rewire(output, added, sparing=added)
        return added

    def others(self, name: str) -> list[str]:
        """Return the settings of all nodes but one, as text."""
        return [repr(each) for _, other, each in self._entries() if other != name]

    def remove(self, name: str) -> None:
        """What took its rows takes those of its input."""
        node, inputs = self.node(name), _inputs(self.settings(name))
        if node.kind == "route" and (readers := [each.name for each in self.nodes if name in each.inputs]):
            raise UsageError(f'"{readers[0]}" takes some of the rows of "{name}"; give it another input first')
        holder = self.document[node.section]
        del holder[next(each for each in holder if str(each) == name)]
        if not holder and node.section != "sources":
            del self.document[node.section]
        if inputs:
            self._rewire(name, inputs[0])

    def _rewire(self, old: str, new: str, sparing: str = "") -> None:
        for _, name, settings in self._entries():
            for key in ("input", "inputs") if isinstance(settings, dict) and name != sparing else ():
                if settings.get(key) == old:
                    settings[key] = new
                elif isinstance(settings.get(key), list) and old in settings[key]:
                    settings[key][settings[key].index(old)] = new
            if isinstance(settings, dict) and (query := _query(settings)) and old.lower() in query.tables:
                if any(each.alias.lower() == old.lower() for each in query.tree.find_all(exp.CTE)):
                    raise UsageError(f'the SQL of "{name}" defines a "{old}" of its own; change it in the YAML')
                settings["sql"] = type(settings["sql"])(_with_table(settings["sql"], query, old, new))


def _inputs(settings: Mapping[str, Any]) -> list[str]:
    given = settings.get("input") or settings.get("inputs") or []
    return list(map(str, given if isinstance(given, list) else [given]))


def _outputs(name: str, kind: str, settings: Mapping[str, Any]) -> list[str]:
    groups = settings["route"] if isinstance(settings.get("route"), dict) else ()
    return [] if kind == "target" else Step(name, kind, (), groups).outputs


def _query(settings: Mapping[str, Any]) -> Statement | None:
    """SQL that is half typed reads no table. The parser remembers each text, so asking again costs nothing."""
    with suppress(RuleError):
        return parse_query(str(text)) if isinstance(text := settings.get("sql"), str) else None
    return None


def _with_table(text: str, query: Statement, old: str, new: str) -> str:
    """Return the SQL with one table in place of another, under the name by which its columns know it."""
    named = ".".join(part if part.isidentifier() else f"`{part}`" for part in new.split("."))
    tables = (each for each in query.tree.find_all(exp.Table) if table_name(each).lower() == old.lower())
    for table in sorted(tables, key=lambda each: -each.this.meta["start"]):
        start, end = table.parts[0].meta["start"], table.parts[-1].meta["end"] + 1
        alias = "" if table.alias else f" as {text[table.parts[-1].meta['start'] : end]}"
        text = text[:start] + named + alias + text[end:]
    return text
