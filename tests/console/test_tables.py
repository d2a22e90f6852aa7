"""From a crawl to the rules of a gate, through the console's forms."""

import html
import re
from pathlib import Path

import pytest

from catalog_adapter import check_table, crawl, open_catalog, save_ruleset
from dqdl_console import samples, trial
from tests.console.visitors import visitor

pytestmark = pytest.mark.usefixtures("folder")

EDITOR = "/tables/shop.inbox/editor"
DAILY = '# drawn with: {"batch_by": "day"}\nRules = [RowCount < 4, IsUnique "shop"]\n'


@pytest.fixture
def days(folder):
    Path("inbox").mkdir()
    Path("inbox/1.csv").write_text("day,shop\n1,Oslo\n1,Bern\n1,Rome\n2,Oslo\n2,Bern\n")
    crawl(open_catalog(), "inbox", "shop")


def test_a_second_crawl_says_how_to_read_the_files():
    Path("inbox").mkdir()
    Path("inbox/1.csv").write_text("id,delay,day\n1,NA,03/04/2021\n2,-,05/04/2021\n3,7,06/04/2021\n")
    Path("inbox/notes.csv").write_text("a,b\n1,2\n")
    own, place = visitor(), {"path": "inbox", "database": "shop", "exclude": "notes.*"}
    assert 'name="null-value"' in own.get("/").text
    own.finish("/tables/crawl", **place)
    own.finish("/tables/crawl", **place, **{"null-value": "NA\r\n-\r\n", "date-order": "dmy", "decimal": "point"})
    (table,) = open_catalog().tables("shop")
    assert [each.type for each in table.all_columns] == ["bigint", "bigint", "date"]


@pytest.mark.usefixtures("days")
def test_rules_for_one_batch_are_judged_on_one(monkeypatch):
    def judged(text):
        page = visitor().post(f"{EDITOR}/judge", text=text).json["html"]
        return re.search(r"On [^,.]*(, the \w+)?", page)[0], re.findall("Passed|Failed|Not judged", page)

    assert judged(DAILY) == ("On 2 rows, the latest", ["Passed", "Passed"])
    assert judged(DAILY.partition("\n")[2]) == ("On all 5 rows", ["Failed", "Failed"])
    page = visitor().finish(f"{EDITOR}/try", text=DAILY)
    assert ("the latest batch of shop.inbox" in page, "Succeeded" in page) == (True, True)
    monkeypatch.setattr(samples, "_MOST_CELLS", 0)
    Path("inbox/2.csv").write_text("day,shop\n" + "2,Oslo\n" * 100)
    assert judged(DAILY) == ("On 3 rows, the first", ["Not judged", "Passed"])


@pytest.mark.usefixtures("days")
def test_saved_rules_are_copied_to_a_new_file_for_a_gate():
    save_ruleset(open_catalog(), "shop.inbox", DAILY)
    own, copy = visitor(), f"{EDITOR}?copy=shop.inbox&file=inbox.dqdl"
    job = "sources: {a: inbox}\nsteps: {b: {input: a, check: {rules: shop.inbox}}}"
    assert "copy a saved ruleset" in own.post("/job/view", file="job.yaml", text=job).json["canvas"]
    assert "Copy to the file" in own.get("/tables/shop.inbox/rules").text
    assert DAILY in html.unescape(own.get(copy).text)
    assert "inbox.dqdl:1" in own.post(f"{EDITOR}/save", file="inbox.dqdl", text="Rules = [", stamp="").json["error"]
    own.post(f"{EDITOR}/save", file="inbox.dqdl", text=DAILY, stamp="")
    assert "exists already" in own.get(copy).text


@pytest.mark.usefixtures("days")
def test_a_trial_of_one_batch_has_the_history_of_the_saved_rules(capsys):
    text = '# drawn with: {"batch_by": "day"}\nRules = [RowCount <= max(last(1)) + 1]\n'
    save_ruleset(open_catalog(), "shop.inbox", text)
    check_table(open_catalog(), "shop.inbox")
    Path("inbox/2.csv").write_text("day,shop\n" + "3,Oslo\n" * 3)
    Path("rules.dqdl").write_text(text)
    assert trial.main("shop.inbox", "rules.dqdl", "page.html") == 0, capsys.readouterr()
