"""The runbook's incidents, seen and cleared through the console's forms."""

import html
import io
import json
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

from catalog_adapter import crawl, jobs, open_catalog
from dqdl_console.stored_rules import read_rule
from dqdl_console.views import home
from tests.console.visitors import values_of, visitor

pytestmark = pytest.mark.usefixtures("folder")

JOB = """name: load
sources:
  orders: {path: inbox, bookmark: true, delivery: file, expect_within: 26h}
steps:
  checked: {input: orders, check: {rules: orders.dqdl, quarantine: held, max_quarantine: 100%}}
targets:
  clean: {input: checked, path: out}
"""
RULES = 'Rules = [IsComplete "shop", ColumnValues "total" > 0 labels=["on_fail"="quarantine"]]'
FILE = {"file": "job.yaml"}


def deliver(name, rows, job=JOB, place="."):
    Path(place, "inbox").mkdir(parents=True, exist_ok=True)
    Path(place, "job.yaml").write_text(job)
    Path(place, "orders.dqdl").write_text(RULES)
    (path := Path(place, "inbox", name)).write_text(f"id,shop,total\n{rows}\n")
    os.utime(path, (path.stat().st_mtime - 60,) * 2)


def run(*arguments, **options):
    return jobs.run_job("job.yaml", *arguments, **options).record.state


def loaded(place="out"):
    return pl.read_parquet(f"{place}/*.parquet").sort("id").rows()


def test_a_correction_is_an_incident_that_no_release_hides():
    deliver("1.csv", "1,Oslo,5\n2,Bern,-1")
    run()
    deliver("1.csv", "1,Oslo,6\n2,Bern,7")
    assert run() == "failed"
    assert jobs.release_quarantine(jobs.load_job("job.yaml")).succeeded
    own = visitor()
    assert "1 job failing" in own.get("/").text
    assert re.findall(r'"/deliveries/run/(\w+)', own.get("/incidents").text) == ["replace", "reload", "ignore"]
    assert "2 rows loaded" in own.finish("/deliveries/run/replace", **FILE)
    assert loaded() == [(1, "Oslo", 6), (2, "Bern", 7)]
    assert "No incidents" in own.get("/incidents").text
    for remedy in ("reload", "reset", "skip"):
        assert "does not call for" in own.post(f"/deliveries/run/{remedy}", **FILE).json["error"]


def test_a_target_that_was_moved_away_is_loaded_afresh():
    deliver("1.csv", "1,Oslo,5")
    run()
    Path("out").rename("old")
    assert run() == "failed"
    own = visitor()
    assert "Reset the bookmarks" in own.get("/incidents").text
    own.finish("/deliveries/run/reset", **FILE)
    assert "does not call for" in own.post("/deliveries/run/skip", **FILE).json["error"]
    assert (run(), loaded()) == ("succeeded", [(1, "Oslo", 5)])


def test_silence_and_a_broken_file_are_incidents():
    deliver("1.csv", "1,Oslo,5")
    run()
    own = visitor()
    Path("orders.dqdl").write_text('Rules = [IsComplet "id"]')
    assert all(each in own.get("/incidents").text for each in ("Not valid", "did you mean", "Edit orders.dqdl"))
    stamp = values_of("stamp", own.get("/rules?file=orders.dqdl").text)[0]
    own.post("/rules/save", file="orders.dqdl", text=RULES, stamp=stamp)
    assert run(now=datetime.now(UTC) + timedelta(days=2)) == "late"
    assert "nothing new has come" in own.get("/incidents").text.lower()
    assert 'href="/incidents">Clear it' in own.get("/").text


def test_a_delivery_is_set_aside_restored_and_joined():
    deliver("1.csv", "1,,5")
    run()
    own = visitor()
    told = own.post("/deliveries/set-aside", **FILE, delivery=1, reason="").json["told"]
    assert told == 'Delivery 1 ("inbox/1.csv") is set aside'
    assert "1 delivery set aside" in own.get("/incidents").text
    own.post("/deliveries/restore", **FILE, delivery=1)
    deliver("late.csv", "2,Bern,3")
    assert '<option value="inbox/late.csv">' in own.get("/deliveries?file=job.yaml").text
    assert '"inbox/late.csv") waits' in own.post("/deliveries/join", **FILE, late="late.csv", into=1).json["told"]
    assert own.post("/deliveries/split", **FILE, delivery=1).json["told"].count("waits") == 2


def test_an_approval_is_of_what_was_shown():
    deliver("1.csv", "1,,5")
    run()
    (seen,) = values_of("stamp", (own := visitor()).get("/incidents").text)
    deliver("1.csv", "1,,5\n2,,6")
    run()
    assert "reload" in own.post("/deliveries/approve", **FILE, delivery=1, reason="x", stamp=seen).json["error"]
    assert run() == "halted"
    (seen,) = values_of("stamp", own.get("/incidents").text)
    assert "is approved" in own.post("/deliveries/approve", **FILE, delivery=1, reason="x", stamp=seen).json["told"]


@pytest.mark.parametrize("default", ["test", "null"])
def test_no_action_guesses_a_jobs_parameters(default):
    job = f"parameters: {{to: {default}}}\n" + JOB.replace("out}", "'out/${to}'}").replace("held,", "'held/${to}',")
    deliver("1.csv", "1,Oslo,5\n2,Bern,-1", job)
    deliver("2.csv", "3,,5", job)
    assert run({"to": "live"}) == "halted"
    page = (own := visitor()).get("/incidents").text
    assert ("Delivery 2" in page, "<code>out/live</code>" in page, "Retry" in page) == (True, True, True)
    assert set(values_of("parameters", page)) == {"to=live"}
    for place in ("/deliveries/run", "/deliveries/set-aside", "/quarantine/release-all", "/quarantine/discard-all"):
        assert "has parameters" in own.post(place, **FILE, delivery=2, reason="x").json["error"]
    assert "cannot be found" in own.get("/quarantine?file=job.yaml&parameters=to=other").text
    page = own.get(own.post("/deliveries/parameters", **FILE, parameters="to=live").json["go"]).text
    assert set(values_of("parameters", page)) == {"to=live"}
    deliver("2.csv", "3,Oslo,5", job)
    own.finish("/deliveries/run", **FILE, parameters="to=live")
    assert ([each.name for each in Path("out").iterdir()], len(loaded("out/live"))) == (["live"], 2)


def test_a_parameter_that_was_not_kept_is_asked_for():
    deliver("1.csv", "1,,5", f"parameters: {{customer: all}}\n{JOB}")
    run({"customer": "Ada"})
    page = (own := visitor()).get("/incidents").text
    assert ("Retry" in page, "customer=\n" in page, "Ada" in page) == (False, True, False)
    assert "give it a value" in own.post("/deliveries/run", **FILE, parameters="customer=").json["error"]


def test_a_password_in_a_parameter_stays_out_of_the_address():
    deliver("1.csv", "1,Oslo,5", f"parameters: {{uri: null}}\n{JOB}")
    own = visitor()
    assert "no default" in own.post("/deliveries/parameters", **FILE, parameters="uri=").json["error"]
    place = own.post("/deliveries/parameters", **FILE, parameters="uri=postgresql://me:s3cret@127.0.0.1/a").json["go"]
    assert "s3cret" not in place + own.get(place).text


@pytest.mark.parametrize(("place", "is_shared"), [("team", False), ("a/b/c", True)])
def test_a_job_in_another_folder_is_seen(place, is_shared):
    deliver("1.csv", "1,,5", place=place)
    if is_shared:
        Path(".dqdl").mkdir()
    jobs.run_job(f"{place}/job.yaml")
    own = visitor()
    assert "1 job failing" in own.get("/").text
    assert own.get(re.search(r'href="(/pipelines/[^"#]+)', own.get("/incidents").text)[1]).status_code == 200


def test_an_old_delivery_leads_to_its_run(monkeypatch):
    monkeypatch.setattr(home, "_RUNS", 1)
    deliver("1.csv", "1,Oslo,5")
    run(), run()
    own = visitor()
    assert "1 row loaded" in own.get(re.search(r"/pipelines/[^\"]+", own.get("/deliveries?file=job.yaml").text)[0]).text


def test_a_release_changes_only_the_cells_that_were_edited():
    shops = [" a ", "=1+1", "'x", "007", "NULL", 'a;"b",c', "a\nb", "é\t|"]
    deliver("1.csv", "\n".join(f'{n},"{shop.replace(chr(34), chr(34) * 2)}",-1' for n, shop in enumerate(shops * 2)))
    run()
    rows = values_of("row", (own := visitor()).get("/quarantine?file=job.yaml").text)
    edits = [[row, "total", "2"] for row in rows]
    edits += [[row, "shop", shop] for row, shop in zip(rows[8:], reversed(shops), strict=True)]
    own.finish("/quarantine/release", **FILE, row=rows, edits=json.dumps(edits))
    assert loaded() == [(n, shop, 2) for n, shop in enumerate(shops + shops[::-1])]
    assert "reload" in own.post("/quarantine/release", **FILE, row=rows).json["error"]


def test_many_rows_are_mended_in_a_file_and_only_those_that_were_shown_are_discarded():
    deliver("1.csv", "\n".join(f"{n},Oslo,-1" for n in range(300)))
    run()
    own = visitor()
    mended = pl.read_csv(own.get("/quarantine/rows.csv?file=job.yaml").data).head(250).with_columns(total=1)
    page = own.finish("/quarantine/release-file", **FILE, mended=(io.BytesIO(mended.write_csv().encode()), "a.csv"))
    assert "250 rows released, 50 still waiting" in page
    (seen,) = values_of("stamp", own.get("/quarantine?file=job.yaml").text)
    deliver("2.csv", "300,Oslo,-1")
    run()
    assert "reload" in own.post("/quarantine/discard-all", **FILE, reason="x", stamp=seen).json["error"]
    told = own.post("/quarantine/discard-all", **FILE, reason="x", stamp=seen, delivery=1).json["told"]
    assert (told, len(loaded())) == ("Discarded 50 rows", 250)


def test_a_workflow_is_written_and_run_with_parameters():
    deliver("1.csv", "1,,5", "parameters: {to: null}\n" + JOB.replace("out}", "'${to}'}"))
    own = visitor()
    assert 'job: "job.yaml"' in html.unescape(own.get(own.post("/workflows", file="flow").json["go"]).text)
    saved = own.post("/workflow/save", file="flow.yaml", text="tasks: {a: {jbo: job.yaml}}", stamp="").json
    assert "jbo" in saved["html"]
    text = "parameters: {to: null}\ntasks: {a: {job: job.yaml}}"
    own.post("/workflow/save", file="flow.yaml", text=text, stamp=saved["stamp"])
    assert "no default" in own.post("/workflows/run", file="flow.yaml", parameters="to=").json["error"]
    assert ">Halted<" in own.finish("/workflows/run", file="flow.yaml", parameters="to=live").replace(" ", "")
    assert all(each in own.get("/workflows").text for each in (">Resume<", "Clear it</a>, and then Resume"))


def test_a_resume_asks_for_the_parameters_that_were_not_stored():
    deliver("1.csv", "1,,5", "parameters: {to: null, token: a}\n" + JOB.replace("out}", "'${to}'}"))
    Path("flow.yaml").write_text("parameters: {to: null, token: a}\ntasks: {a: {job: job.yaml}}")
    own = visitor()
    own.finish("/workflows/run", file="flow.yaml", parameters="to=live\ntoken=hunter2")
    page = own.get("/workflows").text
    assert ("\ntoken=\n</textarea>" in page, "hunter2" in page) == (True, False)
    assert "give it a value" in own.post("/workflows/resume", file="flow.yaml", parameters="token=").json["error"]
    deliver("1.csv", "1,a@b.c,5", Path("job.yaml").read_text())
    own.finish("/workflows/resume", file="flow.yaml", parameters="token=hunter2")
    assert list(Path("live").glob("*.parquet"))


def test_a_lost_delivery_is_shown_until_it_is_given_up():
    deliver("1.csv", "1,,5")
    deliver("2.csv", "2,Oslo,5")
    run()
    Path("inbox/2.csv").unlink()
    deliver("1.csv", "1,Bern,5")
    run()
    own = visitor()
    assert all(each in own.get("/incidents").text for each in ("Give up", "Have the file sent again"))
    assert "is given up" in own.post("/deliveries/set-aside", **FILE, delivery=2, reason="x").json["told"]
    page = own.get("/incidents").text
    assert ("Give up" in page, "is lost" in page, "Run now" in page) == (False, False, True)


def test_a_preview_is_of_one_delivery():
    def previewed(node, text=JOB):
        page = html.unescape(own.post("/job/preview", **FILE, text=text, node=node).json["html"])
        return re.search("<p>(.*?)</p>", page)[1]

    deliver("1.csv", "1,Oslo,5")
    deliver("2.csv", "2,Oslo,5\n3,Oslo,5")
    own = visitor()
    assert previewed("checked") == "1 row in the next delivery"
    run()
    assert previewed("clean", JOB.replace("out}", "out, key: id}")) == '2 rows in delivery 2 ("inbox/2.csv")'
    assert previewed("orders", JOB.replace("inbox", "inbox/1*")) == "1 row in all"


def test_a_fault_that_halts_a_delivery_is_shown_once_and_a_task_leads_to_its_run():
    deliver("1.csv", "1,Oslo,5")
    run()
    deliver("2.csv", "x,Oslo,5")
    page = (own := visitor()).finish("/deliveries/run", **FILE)
    record = jobs.run_job("job.yaml").record
    assert (record.state, record.stopped_at) == ("failed", 2)
    assert own.get(re.search(r'href="(/pipelines/[^"]+)">Report', page)[1]).status_code == 200
    page = own.get("/incidents").text
    assert ("Delivery 2" in page, "The run of" in page) == (True, False)


def test_a_malformed_file_is_split_off_and_set_aside():
    deliver("1.csv", "1,Oslo,5\n2,Bern,4", JOB.replace("delivery: file, ", ""))
    Path("inbox/2.csv").write_text("id,shop,total\n3,Oslo,5\n4,Oslo,5\n5,Oslo,5\n6,Os\n")
    assert run() == "failed"
    page = (own := visitor()).get("/incidents").text
    assert ("Split by file" in page, "Set aside<" in page, "Approve<" in page) == (True, True, False)
    assert page.count("the row has 2 fields") == 1
    own.post("/deliveries/split", **FILE, delivery=1)
    assert run() == "failed"
    own.post("/deliveries/set-aside", **FILE, delivery=2, reason="")
    page = own.get("/incidents").text
    assert ("the row has 2 fields" in page, "Run now" in page) == (False, True)
    assert (run(), len(loaded())) == ("succeeded", 2)


def test_a_file_that_no_run_has_stopped_at_is_set_aside():
    deliver("1.csv", "1,,5")
    run()
    deliver("2.csv", "2,Oslo,5")
    page = (own := visitor()).get("/deliveries?file=job.yaml").text
    assert re.findall('<option value="(.*?)"', page) == ["inbox/1.csv", "inbox/2.csv"] * 2
    assert "is set aside" in own.post("/deliveries/set-aside", **FILE, path="inbox/2.csv", reason="").json["told"]
    deliver("1.csv", "1,Bern,5")
    assert (run(), loaded()) == ("succeeded", [(1, "Bern", 5)])


def test_a_halt_says_what_was_found_and_an_approval_what_is_next():
    deliver("1.csv", "1,,5\n2,Oslo,5")
    Path("orders.dqdl").write_text('Rules = [IsComplete "shop", Mean "totl" > 1]')
    Path("job.yaml").write_text(JOB.replace(", quarantine: held, max_quarantine: 100%", ""))
    run()
    page = html.unescape((own := visitor()).get("/incidents").text)
    assert ("1 of 2 rows" in page, 'did you mean "total"' in page) == (True, True)
    own.post("/deliveries/approve", **FILE, delivery=1, reason="x", stamp=values_of("stamp", page)[0])
    page = own.get("/incidents").text
    assert ("Approved" in page, "Run now" in page, "Retry" in page) == (True, True, False)


def test_a_fault_after_an_approval_shows_as_a_fault():
    deliver("1.csv", "1,,5\n2,Oslo,5", JOB.replace(", quarantine: held, max_quarantine: 100%", ""))
    Path("orders.dqdl").write_text('Rules = [IsComplete "shop"]')
    assert run() == "halted"
    page = (own := visitor()).get("/incidents").text
    own.post("/deliveries/approve", **FILE, delivery=1, reason="x", stamp=values_of("stamp", page)[0])
    Path("inbox/1.csv").write_text("id,shop,total\n3,Oslo,5\n4,Oslo,5\n5,Oslo,5\n6,Os\n")
    assert run() == "failed"
    page = own.get("/incidents").text
    assert ("the row has 2 fields" in page, "Approved" in page, "Retry" in page) == (True, False, True)


def test_the_deliveries_account_for_steps_and_for_a_reset():
    deliver("1.csv", "1,Oslo,5\n2,Bern,4", JOB.replace("targets:", "  few: {input: checked, filter: id > 1}\ntargets:"))
    Path("job.yaml").write_text(Path("job.yaml").read_text().replace("checked, path", "few, path"))
    run()
    Path("out").rename("old")
    run()
    (own := visitor()).finish("/deliveries/run/reset", **FILE)
    assert "Since then the bookmarks were reset" in own.get("/incidents").text
    run()
    page = own.get("/deliveries?file=job.yaml").text
    assert (page.count("From before a reset"), page.count('"By steps">-1<')) == (1, 2)


def test_the_cells_that_failed_come_first_in_the_quarantine():
    deliver("1.csv", "1,Oslo,-5")
    run()
    page = visitor().get("/quarantine?file=job.yaml").text
    cells = re.findall(r'<input( class="suspect")? data-place="\d" value="(.*?)" aria-label="(\w+)', page)
    assert cells == [(' class="suspect"', "-5", "total"), ("", "1", "id"), ("", "Oslo", "shop")]
    assert '<template id="columns">["total", "id", "shop"]' in page


def test_a_preview_of_a_catalog_table_is_of_its_latest_delivery():
    job = JOB.replace("path: inbox", "table: shop.inbox")
    deliver("1.csv", "1,Oslo,5", job)
    deliver("2.csv", "2,Oslo,5\n3,Oslo,5", job)
    crawl(open_catalog(), "inbox", "shop")
    run()
    assert "2 rows in delivery 2" in visitor().post("/job/preview", **FILE, text=job, node="checked").json["html"]


@pytest.mark.parametrize(
    ("stored", "shown", "columns"),
    [
        ('ColumnValues "total" in ["shop"] labels=["name"="id"]', 'ColumnValues "total" in ["shop"]', {"total"}),
        ('ColumnValues "shop" != "a labels=[]"', None, {"shop"}),
        ('ColumnValues "SHOP" in $shops where "id > 1"', None, {"shop", "id"}),
        (
            '(IsComplete "id" labels=["a"="b"]) OR (IsUnique "shop.name")',
            '(IsComplete "id") OR (IsUnique "shop.name")',
            {"id", "shop"},
        ),
        ("CustomSql \"select id from primary\nwhere 'shop' > ''\"", None, {"id"}),
        ('ReferentialIntegrity "id,shop" "sums.{total,name}" = 1', None, {"id", "shop"}),
        ("CustomSql $query", None, set()),
        ('The key "id" is not loaded yet', None, {"id"}),
    ],
)
def test_a_stored_rule_names_only_its_columns(stored, shown, columns):
    assert read_rule(stored, ["id", "shop", "total"], key=["id"]) == (shown or stored, columns)


def test_a_row_with_a_loaded_key_has_that_key_marked():
    job = JOB.replace("out}", "out, key: shop, on_duplicate: quarantine, quarantine: twice}")
    deliver("1.csv", "1,Oslo,5", job)
    deliver("2.csv", "2,Oslo,5\n3,Bern,5\n4,Rome,-1", job)
    run()
    page = visitor().get("/quarantine?file=job.yaml").text
    assert re.findall(r'class="suspect" data-place="\d" value="(.*?)"', page) == ["-1", "Oslo"]


def test_a_row_that_failed_two_rules_shows_both():
    deliver("1.csv", "1,,-5\n2,Oslo,5")
    Path("orders.dqdl").write_text('DefaultLabels = ["on_fail"="quarantine"]\n' + RULES)
    run()
    cell = re.search('failed" title="[^"]*">(.*?)</td>', visitor().get("/quarantine?file=job.yaml").text)[1]
    assert html.unescape(cell) == 'ColumnValues "total" > 0; IsComplete "shop"'
