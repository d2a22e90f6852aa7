import re

from catalog_adapter.workflows.records import WorkflowRecord
from reports.pipelines import Pipelines


def test_a_fault_shows_on_the_front_page_though_no_dataset_is_failing(flows, started):
    for task, is_failing in (("BROKEN", True), ("GOOD", False)):
        flows.workflow(f"tasks: {{a: {{GOOD}}, b: {{{task}}}}}")
        flows.outcome()
        flows.dqdl("report", "--html", flows.folder / "site")
        front = (flows.folder / "site" / "index.html").read_text(encoding="utf-8")
        assert ("Nothing needs attention" not in front, "1 workflow failing" in front) == (is_failing, is_failing)


def test_the_site_leads_from_a_workflow_to_its_jobs_gate(flows, started):
    flows.gated()
    flows.deliver("a", 1, bad=[1])
    flows.write("<b>.dqdl", "Rules = [")
    flows.workflow("""
        tasks:
          load: {job: job.yaml}
          tidy: {check: {path: good.csv, rules: <b>.dqdl}, after: {load: failed}}
        """)
    assert [flows.outcome()[0], flows.outcome()[0]] == [2, 2]
    site = flows.folder / "site"
    assert flows.dqdl("report", "--html", site)[0] == 0
    pages = {path: path.read_text(encoding="utf-8") for path in site.rglob("*.html")}
    reached = [site / "index.html"]
    for path in reached:
        links = {(path.parent / link).resolve() for link in re.findall(r'href="([^"#:]+)"', pages[path])}
        reached += links - set(reached)
    assert set(reached) == set(pages)
    assert "Workflows and jobs" in pages[site / "index.html"]
    graphs = [page for page in pages.values() if "Workflow run" in page]
    assert [("stroke-dasharray=" in page, "&lt;b&gt;.dqdl" in page) for page in graphs] == [(True, True)] * 2

    assert flows.dqdl("report", "--html", site, "--runs", 1)[0] == 0
    assert len(list(site.glob("pipelines/*"))) == 5  # two lists of runs, two runs and the gate


def test_a_success_under_a_clock_that_was_ahead_hides_no_failure():
    ahead = WorkflowRecord("2", "nightly", "", "2999-01-01T00:00Z", state="succeeded")
    failed = WorkflowRecord("1", "nightly", "", "2025-01-01T00:00Z", state="halted")
    assert Pipelines(workflows=[ahead, failed]).listed()[0].is_failing
