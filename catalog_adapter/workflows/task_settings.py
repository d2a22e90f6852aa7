"""Tasks, from sections that fit the schema."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from catalog_adapter.catalog.connections import holds_secret
from catalog_adapter.catalog.names import TableName
from catalog_adapter.jobs.orchestration import JobOutline
from catalog_adapter.runtime.parameters import (
    PARAMETER,
    Filler,
    as_text,
    names,
    seconds,
    secret_parameters,
    shown_parameters,
)
from catalog_adapter.runtime.rule_parameters import refuse_parameters
from catalog_adapter.runtime.schemas import READING, read_options
from catalog_adapter.runtime.validator import Section, suggestion
from catalog_adapter.workflows.model import Task
from catalog_adapter.workflows.records import Condition, Kind
from dqdl.common.names import nearest
from dqdl.errors import DqdlError
from dqdl.validation import load

_COMMENT = re.compile(r"(?<!\S)#.*")


class TaskReader:
    def __init__(self, workflow_name: str, document: Section, filler: Filler, given: Collection[str]) -> None:
        self._workflow_name, self._sections, self._catalog = workflow_name, document["tasks"], document.get("catalog")
        self._filler, self._mistakes = filler, filler.mistakes
        self._of_jobs: set[str] = set()  # the parameters that they declare
        self._defaults = filler.parameters.keys() - given
        self.secrets: set[str] = set()  # the parameters that end up in a secret of a job
        self.shown: set[str] = set()  # and those that end up in a path or a name of one

    def read(self, name: str) -> Task | None:
        section, after = self._sections[name], self._conditions(self._sections[name])
        kinds: list[Kind] = [kind for kind in get_args(Kind) if kind in section]
        if len(kinds) != 1:
            self._mistakes.add(section.place, 'a task takes exactly one of "crawl", "check" and "job"')
            return None
        for key, needed in (("parameters", "job"), ("wait_for", "after")):
            if key in section and needed not in section:
                self._mistakes.add(section.key_at(key), f'"{key}" goes with "{needed}"')
        if (timeout := seconds(section["timeout"]) if "timeout" in section else None) == 0:
            self._mistakes.add(section.at("timeout"), "a timeout must be longer than nothing")
        job = None
        match kinds[0]:
            case "crawl":
                settings = self._crawl(section["crawl"])
            case "check":
                settings = self._check(name, section["check"])
            case "job":
                settings, job = self._job(section)
        return Task(name, kinds[0], settings, after, section.get("wait_for", "all"), timeout, job)

    def refuse_unused(self, parameters: Section) -> None:
        """Refuse the parameters that no task uses: a mistyped name would leave a job with its default."""
        may_be_others = any(PARAMETER.search(section.get("job", "")) for section in self._sections.values())
        for name in parameters.keys() - self._filler.used:
            guess = nearest(name, self._of_jobs - parameters.keys())
            if guess or not may_be_others:
                advice = f'did you mean "{guess}"?' if guess else f"write ${{{name}}} in a task, or declare it in a job"
                self._mistakes.add(parameters.key_at(name), f'no task uses the parameter "{name}"', advice)

    def _conditions(self, section: Section) -> dict[str, Condition]:
        written = section.get("after")
        after: dict[str, Any] = dict(
            written if isinstance(written, Section) else dict.fromkeys(names(written), "succeeded")
        )
        for name in [name for name in after if name not in self._sections]:
            place = written.key_at(name) if isinstance(written, Section) else section.at("after")
            self._mistakes.add(place, f'unknown task "{name}"', suggestion(name, list(self._sections), "tasks"))
        return after

    def _crawl(self, section: Section) -> dict[str, Any]:
        location = self._filler.text(section, "path") if "connection" in section else self._location(section, "path")
        return {
            "kind": self._catalog,
            "location": location,
            "options": read_options(section, self._mistakes),
            "exclude": names(section.get("exclude")),
            **self._texts(section, "database", "connection", "prefix"),
            **{key: section.get(key) for key in ("table_level", "sample_size")},
        }

    def _check(self, name: str, section: Section) -> dict[str, Any]:
        settings = self._texts(section, "table", "partitions", "where", "ruleset", "dataset", "composite")
        if ("path" in section) == ("table" in section):
            self._mistakes.add(section.place, 'a check takes either "path" or "table"')
        elif "path" in section:
            settings = {"dataset": f"{self._workflow_name}.{name}", "path": self._location(section, "path"), **settings}
            if "rules" not in section:
                self._mistakes.add(section.place, '"rules" is missing')
            for key in section.keys() & {"partitions", "ruleset"}:
                self._mistakes.add(section.key_at(key), f'"{key}" goes with a "table"')
        else:
            self._require_table(settings["table"], section)
        references = section.get("references", {})
        return settings | {
            "kind": self._catalog,
            "rules": self._rules(section) if "rules" in section else None,
            "references": {alias: self._location(references, alias) for alias in references},
            "options": read_options(section, self._mistakes),
        }

    def _rules(self, section: Section) -> Path | None:
        if (file := self._file(section, "rules")) and self._filler.parameters:
            ruleset = None
            with suppress(DqdlError, OSError):  # its own task fails for that, and the failure's branch runs
                ruleset = load(file)
            if ruleset:
                advice = "write ${{{name}}} in the check's path or partitions, or in the name of its rules' file"
                refuse_parameters(ruleset, self._filler, section.at("rules"), advice)
        return file

    def _require_table(self, table: str, section: Section) -> None:
        try:
            TableName.parse(table)
        except DqdlError as error:
            self._mistakes.add(section.at("table"), str(error))
        for key in section.keys() & READING.keys():
            self._mistakes.add(section.key_at(key), "a table is read as the catalog says", "give this to its crawl")
        if "rules" in section and "ruleset" in section:
            self._mistakes.add(section.key_at("ruleset"), 'give "rules" or "ruleset", not both')

    def _job(self, section: Section) -> tuple[dict[str, Any], JobOutline | None]:
        """Return a job task's settings. It gets the workflow's parameters that it declares, then the task's own."""
        if (file := self._file(section, "job")) is None:
            return {}, None
        job = JobOutline.read(file)
        declared, own = job.parameters, section.get("parameters", {})
        for name in own.keys() - declared.keys():
            advice = suggestion(name, list(declared), "parameters")
            self._mistakes.add(own.key_at(name), f'{file.name} has no parameter "{name}"', advice)
        shared = {name: as_text(value) for name, value in self._filler.parameters.items() if name in declared}
        self._of_jobs.update(declared)
        self._filler.used.update(shared.keys() - own.keys())
        parameters = shared | {name: self._filler.passed_on(own, name) for name in own}
        for name in [name for name, default in declared.items() if default is None and name not in parameters]:
            advice = 'give it under "parameters", here or for the whole workflow'
            self._mistakes.add(section.at("job"), f'{file.name} needs the parameter "{name}"', advice)
        made_of = {name: set(PARAMETER.findall(own[name])) if name in own else {name} for name in parameters}
        text = file.read_text("utf-8", "replace") if parameters else ""
        for name in shown_parameters(_COMMENT.sub("", text), parameters):
            self.shown |= made_of.get(name, set())
        for name in secret_parameters(text, parameters):
            if not holds_secret(parameters.get(name, "")):  # of a whole URI, the workflow knows which part is secret
                self.secrets |= made_of.get(name, set())
        implied = [name for name, parts in made_of.items() if parts and parts <= self._defaults]
        return {"file": file, "parameters": parameters, "implied": implied}, job

    def _texts(self, section: Section, *keys: str) -> dict[str, Any]:
        return {key: self._filler.text(section, key) for key in keys if key in section}

    def _location(self, section: Section, key: str) -> str:
        return self._filler.location(section[key], section.at(key))

    def _file(self, section: Section, key: str) -> Path | None:
        if os.path.isfile(path := Path(self._location(section, key))):  # noqa: PTH113  (Path's raises on a long name)
            return path
        self._mistakes.add(section.at(key), f"there is no file {path}")
        return None
