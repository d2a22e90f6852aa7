"""Finds the tests of a dbt project, and makes a ruleset of each model's."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from catalog_adapter.interchange.dbt_tests import TRANSLATORS, DbtRelation, FailureCount, Locate, Test, relations_in
from catalog_adapter.interchange.translations import NotCarried, Translation, filtered, load_yaml, opposite
from catalog_adapter.interchange.warehouse_sql import GUARD, quoted
from dqdl.errors import UsageError

_SETTINGS = "dbt_project.yml"
_NOT_OURS = ("dbt_packages", "dbt_modules", "node_modules", "venv")
_WRITTEN_BY_DBT = ("target", "logs")  # beside the settings; elsewhere they may hold models
_FOLDERS = {"model-paths": "models", "seed-paths": "seeds", "snapshot-paths": "snapshots"}
_CONFIG = ("where", "severity", "warn_if", "error_if", "enabled", "limit", "fail_calc")
_IDLE = (
    "name",
    "test_name",
    "description",
    "tags",
    "meta",
    "store_failures",
    "store_failures_as",
    "schema",
    "database",
    "alias",
)
_THRESHOLD = re.compile(r"\s*(>=|<=|!=|<>|>|<|=)\s*(\d+)\s*")
_ANY = {("!=", 0), (">", 0), (">=", 1)}
PROJECT = "the project"


def import_dbt(paths: Sequence[Path], dialect: str = "duckdb", database: str | None = None) -> list[Translation]:
    """Return the rules of each model, seed, snapshot and source table that has tests.

    Args:
        paths: Files of properties, or folders that are searched for them.
        dialect: That of the SQL in the tests, by sqlglot's name for it.
        database: The catalog's database in which rules find the other tables. Without it they need references.
    """
    found: dict[str, Translation] = {}
    tables: list[tuple[DbtRelation, Mapping[str, Any], str]] = []
    built: list[DbtRelation] = []
    own_projects: set[str] = set()
    project = Translation(PROJECT)
    for file in (file for path in paths for file in _files(path)):
        if file.suffix == ".sql":
            project.left_out.append(f"{file.name}: it is a singular test")
        elif not isinstance(document := load_yaml(file), dict):
            project.left_out += [f"{file.name}: it holds no mapping, so it is not read"] * bool(
                document and file in paths
            )
        elif file.name == _SETTINGS:
            own_projects.add(str(document.get("name")))
            built += _built(file.parent, document)
            project.left_out += [
                f"{file.name}: its {each} settings are not applied"
                for each in ("tests", "data_tests")
                if document.get(each)
            ]
        else:
            tables += [(relation, table, file.name) for relation, table in _tables(document, file)]
            project.left_out += [f"{file.name}: unit tests are not read"] * bool(document.get("unit_tests"))
    mentioned = [each for _, table, _ in tables for each in relations_in(table)]
    name_of = _names([*(relation for relation, _, _ in tables), *built, *mentioned], own_projects)

    def locate(own: str, relation: DbtRelation) -> str:
        other = name_of[relation]
        return "primary" if other == own else ".".join(filter(None, [database, other]))

    for relation, table, file_name in tables:
        name = name_of[relation]
        _translate(found.setdefault(name, Translation(name)), table, file_name, dialect, partial(locate, name))
    return [each for each in (*found.values(), project) if each.rules or each.left_out]


def _built(root: Path, settings: Mapping[str, Any]) -> list[DbtRelation]:
    """Return the tables that a project builds from files, which need no properties."""
    folders = [root / str(each) for key, usual in _FOLDERS.items() for each in settings.get(key) or [usual]]
    files = (file for folder in folders for file in sorted(folder.rglob("*")))
    return [DbtRelation("ref", "", file.stem) for file in files if file.suffix in (".sql", ".py", ".csv")]


def _names(relations: Iterable[DbtRelation], own_projects: Collection[str]) -> dict[DbtRelation, str]:
    """Give each table a name that no other has. A source's table often has that of the model that is made from it."""

    def identity(relation: DbtRelation) -> DbtRelation:
        is_ours = relation.kind == "ref" and relation.owner in own_projects
        return DbtRelation(relation.kind, "" if is_ours else relation.owner.lower(), relation.name.lower())

    ordered = sorted(relations, key=lambda each: bool(identity(each).owner))  # our models keep their names
    owners = {each.name.lower(): identity(each) for each in reversed(ordered)}
    names: dict[DbtRelation, str] = {}
    for relation in ordered:
        if (key := identity(relation)) not in names:
            name = relation.name if owners[key.name] == key else f"{relation.owner}_{relation.name}"
            while owners.setdefault(name.lower(), key) != key:
                name += f"_{relation.kind}"
            names[key] = name
    return {each: names[identity(each)] for each in ordered}


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    inside = (each.relative_to(path) for each in sorted(path.rglob("*")) if each.is_file())
    ours = [path / each for each in inside if not any(part in _NOT_OURS or part.startswith(".") for part in each.parts)]
    projects = {each.parent: load_yaml(each) for each in ours if each.name == _SETTINGS}
    written = {root / name for root in projects for name in _WRITTEN_BY_DBT}
    of_tests = {
        root / str(name)
        for root, settings in ({path: None} | projects).items()
        for name in (settings.get("test-paths") if isinstance(settings, dict) else None) or ["tests"]
    }
    return [
        each
        for each in ours
        if written.isdisjoint(each.parents)
        and (
            each.suffix in (".yml", ".yaml")
            or (
                each.suffix == ".sql"
                and any(each.is_relative_to(root) and not each.is_relative_to(root / "generic") for root in of_tests)
            )
        )
    ]


def _tables(document: Mapping[str, Any], file: Path) -> Iterator[tuple[DbtRelation, Mapping[str, Any]]]:
    def entries(holder: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
        listed = holder.get(key) or []
        if not isinstance(listed, list) or not all(isinstance(each, dict) and "name" in each for each in listed):
            raise UsageError(f"{file}: {key} must be a list of entries that each have a name")
        return listed

    for kind in ("models", "seeds", "snapshots"):
        yield from ((DbtRelation("ref", "", str(table["name"])), table) for table in entries(document, kind))
    for source in entries(document, "sources"):
        inherited = {"freshness": _setting(source, "freshness")}
        for table in entries(source, "tables"):
            yield DbtRelation("source", str(source["name"]), str(table["name"])), {**inherited, **table}


def _setting(holder: Mapping[str, Any], key: str) -> Any:
    """Newer versions of dbt keep it under `config`."""
    config = holder.get("config")
    return config[key] if isinstance(config, dict) and key in config else holder.get(key)


def _translate(found: Translation, table: Mapping[str, Any], file: str, dialect: str, locate: Locate) -> None:
    with found.trying(f"{file}: {table['name']}"):
        columns = table.get("columns") or ()
        holders = [(None, table), *((each, each) for each in columns if "name" in each)]
        if any("name" not in each and not {"include", "exclude"} & set(each) for each in columns):
            found.left_out.append(f"{file}: {table['name']}: one of its columns has no name")
        for column, holder in holders:
            place = f"{table['name']}.{column['name']}" if column else str(table["name"])
            found.left_out += [
                f"{file}: the {key} of {place}: only tests are read"
                for key in ("constraints", "contract", "versions", "freshness")
                if (setting := _setting(holder, key)) and setting != {"enforced": False}
            ]
            for entry in [*(holder.get("tests") or ()), *(holder.get("data_tests") or ())]:
                kind, settings = _settings(entry)
                if column:
                    settings.setdefault(
                        "column_name", quoted(column["name"], dialect) if _setting(column, "quote") else column["name"]
                    )
                with found.trying(origin := f"{file}: {kind} on {place}"):
                    for rule, warns, note in _rules(kind, settings, dialect, locate):
                        found.add(rule, origin + note, warns=warns)


def _settings(entry: Any) -> tuple[str, dict[str, Any]]:
    if isinstance(entry, str):
        return entry, {}
    if "test_name" in entry:
        return entry["test_name"], dict(entry)
    ((kind, settings),) = entry.items()
    return kind, dict(settings or {})


def _rules(kind: str, settings: dict[str, Any], dialect: str, locate: Locate) -> Iterator[tuple[str, bool, str]]:
    """Yield each rule, whether it only warns, and what to add to its origin."""
    config = {name: settings.pop(name) for name in _CONFIG if name in settings} | (settings.pop("config", None) or {})
    arguments = {name: each for name, each in settings.items() if name not in (*_IDLE, "arguments")} | (
        settings.get("arguments") or {}
    )
    if config.get("enabled") is False:
        return
    if kind not in TRANSLATORS:
        raise NotCarried("this test is not known")
    if odd := [
        name for name in config if name in ("limit", "fail_calc") or (name == "enabled" and config[name] is not True)
    ]:
        raise NotCarried(f"it has its own {odd[0]}")
    if (severity := str(config.get("severity", "error")).lower()) not in ("error", "warn"):
        raise NotCarried("its severity is neither error nor warn")
    test = Test(arguments, config.get("where"), dialect, locate)
    failures = TRANSLATORS[kind](test)
    if test.untaken:
        raise NotCarried(f"its argument {next(iter(test.untaken))} is not known")
    warning, error = (_threshold(config.get(name, "!= 0")) for name in ("warn_if", "error_if"))
    if severity == "error":
        yield from ((rule, False, "") for rule in _unless(failures, error))
    if severity == "warn" or (error not in _ANY and warning != error):
        yield from ((rule, True, "") for rule in _unless(failures, warning))
    # An error stops dbt whatever the test's severity.
    yield from ((filtered("RowCount = 0", each), False, f": {GUARD}") for each in dict.fromkeys(test.guards))


def _threshold(text: object) -> tuple[str, int]:
    if not (found := _THRESHOLD.fullmatch(str(text))):
        raise NotCarried(f'the threshold "{text}" is not a comparison with a number')
    return found[1].replace("<>", "!="), int(found[2])


def _unless(failures: FailureCount, threshold: tuple[str, int]) -> Sequence[str]:
    """Return the rules that pass unless the number of failures meets the threshold."""
    if threshold in _ANY and failures.plain:
        return failures.plain
    if failures.counter is None:
        raise NotCarried("it has a threshold on a number of failures that we do not count")
    bound = "= 0" if threshold in _ANY else f"{opposite(threshold[0])} {threshold[1]}"
    return [filtered(f"{failures.counter} {bound}", failures.where)]
