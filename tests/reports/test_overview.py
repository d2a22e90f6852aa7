import pytest

import dqdl
import reports
from dqdl.history.records import Run, Verdict
from tests.helpers import write
from tests.reports import scenes
from tests.reports.scenes import Page


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_any_name_gets_its_own_page_inside_the_site_and_no_link_is_dead(history, tmp_path):
    for dataset in ("../../up", "A/b", "a b", "日本", "x" * 400):
        scenes.days(history, [9, 1, 9], 'Mean "x" > 5', dataset=dataset)
    site = reports.write_overview(history, tmp_path / "out" / "site", runs=2).parent
    assert (len(names(site / "datasets")), len(names(site / "runs"))) == (5, 10)
    assert names(tmp_path / "out") == ["site"]
    for path in site.rglob("*.html"):
        addresses = [link["href"].partition("#")[0] for link in Page(path.read_text()).all("a")]
        assert all((path.parent / address).is_file() for address in addresses if address)


def test_failing_datasets_come_first(history, tmp_path):
    scenes.days(history, [1, 9], 'Mean "x" > 5', dataset="apples")
    scenes.days(history, [9, 1], 'Mean "x" > 5', dataset="pears")
    text = Page(reports.write_overview(history, tmp_path).read_text()).text
    assert "1 thing needs attention 1 dataset failing" in text
    assert text.index("pears") < text.index("apples")


def test_a_stored_run_has_the_page_that_it_had_without_values(history, tmp_path):
    scenes.orders(history=history, dataset="orders", now=scenes.START)
    result = scenes.orders(history=history, dataset="orders")
    site = reports.write_overview(history, tmp_path / "site").parent
    live = Page(reports.check_page(result, history=history, values=False)).text
    assert Page((site / "runs" / "2.html").read_text()).text.replace("All datasets / orders / ", "") == live


def test_a_run_recorded_with_no_detail_has_a_page(history, tmp_path):
    history.record(Run("d", scenes.START, "", False, 0, None, [Verdict("RowCount > 1", "FAIL", "low", "halt", ())], []))
    reports.write_overview(history, tmp_path)
    assert "RowCount > 1 low" in Page((tmp_path / "runs" / "1.html").read_text()).text


def test_pruned_runs_leave_the_site_and_other_files_stay(history, tmp_path):
    results = scenes.days(history, [1, 2, 3], "RowCount > 0")
    site = reports.write_overview(history, tmp_path / "site").parent
    write(site, "runs/99.html", "mine")
    write(site, "runs/kept.html", reports.check_page(results[0]))
    history.prune("orders", keep=1)
    reports.write_overview(history, site)
    assert names(site / "runs") == ["3.html", "99.html", "kept.html"]


def test_another_sites_front_page_is_not_replaced(history, tmp_path):
    scenes.days(history, [1], "RowCount > 0")
    index = write(tmp_path, "site/index.html", "mine")
    with pytest.raises(dqdl.UsageError, match="a folder of its own"):
        reports.write_overview(history, index.parent)
    assert (index.read_text(), names(index.parent)) == ("mine", ["index.html"])


def test_an_empty_history_says_how_to_start(history, tmp_path):
    assert "There are no runs yet" in reports.write_overview(history, tmp_path).read_text()
