"""The catalog: crawling, tables and queries."""

from __future__ import annotations

from flask import Blueprint, Response, abort

from catalog_adapter.catalog.connections import refuse_secrets
from catalog_adapter.catalog.definitions import edit_table
from catalog_adapter.catalog.records import TableRecord
from catalog_adapter.catalog.table_check import latest_runs
from dqdl.history.records import branch
from dqdl.storage.listing import is_s3
from dqdl_console.files import ChangedError
from dqdl_console.grids import grid
from dqdl_console.project import address, changes_nothing, given, given_number, go_to, project, render, run_command
from reports.past import RUNS_SHOWN

pages = Blueprint("tables", __name__)

TABS = ("schema", "rows", "partitions", "rules", "history")
_A_PAGE, _MOST_PARTITIONS = 100, 500
# The fields of a crawl that are named after its flags.
_ONE_EACH, _ONE_A_LINE = ("connection", "separator", "encoding", "skip-lines", "date-order"), ("null-value", "exclude")
_MARKS = {"comma": ["--decimal-comma"], "point": ["--no-decimal-comma"]}


@pages.get("/tables")
def tables() -> str:
    own, words = project(), given("search", "").lower().split()
    catalog = own.catalog
    every = [table for database in catalog.databases() for table in catalog.tables(database.name)]

    def matches(table: TableRecord) -> bool:
        text = " ".join([str(table.name), table.description, *(each.name for each in table.all_columns)]).lower()
        return all(word in text for word in words)

    found, start = list(filter(matches, every)), given_number("from")
    latest = latest_runs(catalog, [table.name for table in found[start : start + _A_PAGE]])
    shown = [(table, latest.get(table.name)) for table in found[start : start + _A_PAGE]]
    more = start + _A_PAGE if found[start + _A_PAGE :] else None
    connections = [each.name for each in catalog.connections.all()]
    return render(
        "tables.html",
        tables=shown,
        found=len(found),
        total=len(every),
        search=given("search", ""),
        more=more,
        connections=connections,
    )


@pages.post("/tables/crawl")
def crawl() -> Response:
    place, connection = given("path").strip(), given("connection", "").strip()
    refuse_secrets(place)
    if not (connection or is_s3(place)):
        place = str(project().files.inside(place))
    words = ["catalog", "crawl", f"--database={given('database').strip() or 'default'}"]
    for flag in _ONE_EACH:
        words += [f"--{flag}={text}"] if (text := given(flag, "").strip()) else []
    for flag in _ONE_A_LINE:
        words += [f"--{flag}={line.strip()}" for line in given(flag, "").split("\n") if line.strip()]
    words += _MARKS.get(given("decimal", ""), [])
    return run_command(f"Crawl {given('path')}", [*words, "--", place], "/tables")


@pages.get("/tables/<name>")
@pages.get("/tables/<name>/<tab>")
def table(name: str, tab: str = TABS[0]) -> str:
    own = project()
    catalog, history = own.catalog, own.history
    record, more = catalog.table(name), dict[str, object]()
    if tab == "rows":
        sample = own.samples.of(catalog, record, afresh=True)
        more = {"grid": grid(sample.table.typed().collect()), "sample": sample}
    elif tab == "partitions":
        partitions = catalog.partitions(record.name)
        more = {"partitions": partitions[-_MOST_PARTITIONS:], "count": len(partitions)}
    elif tab == "rules":
        more = {"rulesets": catalog.rulesets(record.name), "files": own.files.named((".dqdl",))}
    elif tab == "history":
        whole = catalog.dataset(record.name)
        names = [whole, *(branch(whole, each.name) for each in catalog.rulesets(record.name))]
        runs = [run for each in names for run in history.runs(each, RUNS_SHOWN)] if history else []
        more = {"runs": sorted(runs, key=lambda run: (run.time, run.id), reverse=True)[:RUNS_SHOWN]}
    elif tab not in TABS:
        abort(404, "A table has no such page.")
    return render("table.html", table=record, tab=tab, tabs=TABS, **more)


@pages.post("/tables/<name>/schema")
def edit(name: str) -> Response:
    catalog = project().catalog
    record = catalog.table(name)
    if str(record.version) != given("version"):
        raise ChangedError(name)

    def changed(key: str) -> dict[str, str]:
        typed = ((each, given(f"{key}-{at}", getattr(each, key))) for at, each in enumerate(record.all_columns))
        return {each.name: text for each, text in typed if text != getattr(each, key)}

    edit_table(
        catalog,
        name,
        names=changed("name"),
        types=changed("type"),
        comments=changed("comment"),
        description=given("description"),
    )
    return go_to(f"/tables/{record.name}")


@pages.post("/tables/<name>/profile")
@changes_nothing
def profile(name: str) -> Response:
    table, folder = project().catalog.table(name).name, project().tasks.new_folder()
    return run_command(
        f"Profile of {table}",
        ["profile", "--html", folder / "page.html", "--", table],
        f"/tables/{table}",
        folder=folder,
    )


@pages.post("/tables/<name>/check")
def check(name: str) -> Response:
    table, folder = project().catalog.table(name).name, project().tasks.new_folder()
    words = ["check", f"--ruleset={given('ruleset')}", "--html", folder / "page.html", "--", table]
    return run_command(f"Check {table}", words, f"/tables/{table}/history", folder=folder)


@pages.get("/query")
def query() -> str:
    return render("query.html", sql=given("sql", ""))


@pages.post("/query")
@changes_nothing
def run_query() -> Response:
    sql = given("sql")
    return run_command(
        "Query", ["query", "--format=csv", "--", sql], address("/query", sql=sql), kind="rows", subject=sql
    )
