"""A folder with a job in it, and the ways that tests look at what the job did."""

import json
import os
import textwrap
from pathlib import Path

import polars as pl

import dqdl
from catalog_adapter import jobs, open_catalog
from dqdl_cli.main import main

RULES = 'Rules = [IsComplete "id", ColumnValues "total" > 0 labels=["on_fail"="quarantine"]]'


class Project:
    def __init__(self, folder, capsys):
        self.folder, self.file, self._capsys = folder, folder / "job.yaml", capsys

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pl.DataFrame):
            content.write_parquet(path)
        else:
            path.write_text(textwrap.dedent(content).lstrip("\n"), encoding="utf-8")
        return path

    def define(self, text):
        return self.write("job.yaml", text)

    def gated(
        self, target="path: out/clean", quarantine="path: out/rejected", check="", extra="", rules=RULES, source=""
    ):
        """A bookmarked load of in/ through a gate."""
        self.write("rules.dqdl", rules)
        (self.folder / "in").mkdir(exist_ok=True)
        self.define(f"""
            name: load
            sources:
              inbox: {{path: in, bookmark: true{source and ", " + source}}}
            steps:
              checked: {{input: inbox, check: {{rules: rules.dqdl, quarantine: {{{quarantine}}}, {check}}}}}
            targets:
              clean: {{input: checked, {target}}}
            {extra}
            """)

    def copying(self, target, source="in.parquet"):
        self.define(f"sources: {{rows: {source}}}\ntargets: {{copy: {{input: rows, {target}}}}}")

    def deliver(self, name, *ids, bad=()):
        lines = [f"{each},{'ab'[each % 2]},{-1 if each in bad else each + 0.5}\n" for each in ids]
        return self.write(f"in/{name}.csv", "id,part,total\n" + "".join(lines))

    def run(self, **options):
        return jobs.run_job(self.file, **options)

    def load(self, **options):
        run = self.run(**options)
        assert run.succeeded, f"{run.record.message} {run.detail}"
        return run

    def refusal(self, **options):
        run = self.run(**options)
        assert run.record.state == "failed", run.record.message
        return run.record.message

    def command(self, action, *arguments):
        self._capsys.readouterr()
        status = main(["job", action, str(self.file), *arguments])
        return status, *self._capsys.readouterr()

    def quarantine(self, action, *arguments):
        self._capsys.readouterr()
        status = main(["job", "quarantine", action, str(self.file), *map(str, arguments)])
        return status, *self._capsys.readouterr()

    def deliveries(self):
        return json.loads(self.command("deliveries", "--format", "json")[1])

    def states(self):
        return [(each["state"], *(Path(path).stem for path in each["files"])) for each in self.deliveries()]

    def read(self, location="out/clean"):
        return dqdl.read(location if "://" in location else self.folder / location).typed().collect()

    def ids(self, location="out/clean"):
        return sorted(self.read(location)["id"])

    def files(self, folder="out"):
        return sorted(path for path in (self.folder / folder).rglob("*") if path.is_file())

    @property
    def catalog(self):
        return open_catalog(start=self.folder)

    @property
    def workspace(self):
        return Path(os.environ["DQDL_HOME"])

    @property
    def history(self):
        return dqdl.History(self.workspace / "history.db")

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.workspace.rglob("*") if path.is_file())
