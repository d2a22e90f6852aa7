"""Messages name the console's own buttons and fields, while what is stored and sent keeps the command line's words."""

import html
import json
import re
from pathlib import Path

import pytest

from catalog_adapter import jobs
from catalog_adapter.runtime.advice import REPLACE, RESET, Message, respelled
from catalog_adapter.workflows import run_workflow
from dqdl.common.options import Option, spelled
from dqdl_cli.main import main
from dqdl_console import controls
from tests.console.test_incidents import FILE, JOB, deliver, run
from tests.console.visitors import visitor

pytestmark = pytest.mark.usefixtures("folder")

CHOICES = "Run with “Replace the old rows” to load the new rows in place of the old, “Reload beside them” to load"


def text_of(page):
    """A run's log is shown as it was written."""
    return html.unescape(re.sub(r"(?s)<(pre|style|script).*?</\1>", "", page))


@pytest.fixture
def corrected(folder):
    deliver("1.csv", "1,Oslo,5")
    run()
    deliver("1.csv", "1,Oslo,6")


@pytest.fixture
def in_console(monkeypatch, capsys):
    """Run a command as the console's tasks do, and return what it printed."""

    def command(*words):
        with monkeypatch.context() as patch:
            for name, value in visitor().app.config["PROJECT"].tasks.environment.items():
                patch.setenv(name, value)
            main(words)
        return "".join(capsys.readouterr())

    return command


@pytest.mark.usefixtures("corrected")
def test_a_refusal_of_the_night_names_buttons_on_every_page():
    Path("flow.yaml").write_text("tasks: {load: {job: job.yaml}}")
    assert "--on-change replace" in run_workflow("flow.yaml").record.tasks[0].message
    own = visitor()
    reports = [re.search(r"/pipelines/[^\"]+", own.get(each).text)[0] for each in ("/jobs", "/workflows")]
    for place in ("/", "/incidents", "/jobs", "/workflows", "/deliveries?file=job.yaml", *reports):
        page = text_of(own.get(place).text)
        assert ("Run with “Replace the old rows”" in page, "--on-change" in page) == (True, False), place


@pytest.mark.usefixtures("corrected")
def test_a_run_in_the_console_names_buttons_and_stores_flags(in_console, capsys):
    assert CHOICES in in_console("job", "run", "job.yaml")
    main(["job", "runs", "job.yaml"])
    assert "Run with --on-change replace to load" in capsys.readouterr().out


def test_the_ways_on_from_a_halt_are_buttons(in_console):
    deliver("1.csv", "1,,5")
    told = in_console("job", "run", "job.yaml")
    assert "pass it: “Set aside”\nhelp: if the data is right: “Approve”\n" in told
    Path("flow.yaml").write_text("tasks: {load: {job: job.yaml}}")
    assert "to go on from here: “Resume”" in in_console("workflow", "run", "flow.yaml")


def test_a_button_that_is_not_there_yet_comes_after_a_retry():
    deliver("1.csv", "1,Oslo,5")
    run()
    deliver("2.csv", "x,Oslo,5")
    assert jobs.run_job("job.yaml").record.message.endswith("any other that appends, and run `dqdl job reset FILE`")
    page = text_of(visitor().get("/deliveries?file=job.yaml").text)
    assert page.count("any other that appends, and run “Retry” and then “Reset the bookmarks”") == 2
    assert "/deliveries/run/reset" not in page


def test_a_name_that_reads_as_a_flag_stays_as_it_is():
    name = "--on-change replace <b>.csv"
    deliver(name, "1,Oslo,5")
    run()
    deliver(name, "1,Oslo,6")
    with spelled(lambda option: option.flag, arguments=True):
        run()
    page = visitor().get("/incidents").text
    assert (name in text_of(page), CHOICES in text_of(page), "<b>.csv" in page) == (True, True, False)


@pytest.mark.usefixtures("corrected")
def test_an_older_record_is_shown_as_it_was_stored():
    path = jobs.run_job("job.yaml").folder / "run.json"
    path.write_text(json.dumps({key: each for key, each in json.loads(path.read_text()).items() if key != "mentions"}))
    page = visitor().get("/incidents").text
    assert ("--on-change replace" in page, ">Replace the old rows<" in page) == (True, True)


def test_parameters_are_named_by_their_field(in_console):
    deliver("1.csv", "1,,5", "parameters: {to: null}\n" + JOB.replace("out}", "'${to}'}"))
    advice = "give it with to=VALUE under “Parameters”"
    assert advice in in_console("job", "run", "job.yaml")
    assert advice in visitor().post("/deliveries/parameters", **FILE, parameters="\n").json["error"]


def test_a_crawl_names_its_fields_and_keeps_a_flag_that_has_none(in_console):
    deliver("1.csv", "1,Oslo,5")
    in_console("catalog", "crawl", "inbox")
    Path("inbox/2.csv").write_text("a,b\n1,2\n")
    told = in_console("catalog", "crawl", "inbox")
    assert "leave it out with a crawl's “Files to leave out”, or regroup with --afresh" in told
    assert controls.as_control(Option("decimal_comma", False)) == "a crawl's “Decimal mark” set to point"


def test_a_mention_does_not_outlive_its_text():
    message = Message.of("at /tmp/a: ", REPLACE, "\nor ", RESET).edited(lambda text: text.replace("/tmp/", ""))
    with spelled(controls.as_control, arguments=True):
        assert respelled(message.partition("\n")[0], message.mentions) == "at a: “Replace the old rows”"
        assert respelled("approved: it is right", message.mentions) == "approved: it is right"


def test_a_mended_file_without_ids_is_sent_back_to_the_export(in_console):
    deliver("1.csv", "1,Oslo,5")
    told = in_console("job", "quarantine", "release", "job.yaml", "--from", str(Path("inbox/1.csv").resolve()))
    assert told == "error: 1.csv has no column DataQualityRowId; mend a file that “Export” wrote\n"
