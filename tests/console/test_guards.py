"""What the console refuses, and what it never shows."""

import html
import re
from pathlib import Path

import pytest

from catalog_adapter import crawl, open_catalog
from tests.console.visitors import HERE, Visitor, visitor

SECRET_JOB = 'sources:\n  # ours\n  a: {path: "postgresql://me:s3cret@127.0.0.1:9/db?table=t"}\n'


@pytest.fixture(autouse=True)
def root(folder):
    Path("data").mkdir()
    Path("data/1.csv").write_text("id,note\n1,<script>hit()</script>\n")
    crawl(open_catalog(), "data", "shop")


def test_everything_needs_the_token_which_then_leaves_the_address():
    stranger = Visitor()
    assert [stranger.get(path).status_code for path in ("/", "/?token=wrong", "/?token=é", "/static/job.js")] == [
        403
    ] * 4
    entry = stranger.get("/tables?search=a&token=right")
    assert (entry.location, "HttpOnly" in entry.headers["Set-Cookie"]) == (f"{HERE}/tables?search=a", True)
    assert "default-src 'none'" in stranger.get("/").headers["Content-Security-Policy"]


def test_other_hosts_and_origins_are_refused():
    own = visitor()
    assert own.get("/?token=right", "http://rebound.example:8000").status_code == 403
    statuses = [
        own.post("/jobs", origin, file="a").status_code for origin in (None, "null", "http://127.0.0.1:9", HERE)
    ]
    assert statuses == [403, 403, 403, 200]


@pytest.mark.parametrize("name", ["../outside.yaml", "link.yaml", ".hidden/a.yaml", "data/1.csv", "a\0.yaml"])
def test_only_the_projects_own_documents_are_reached(name):
    Path("../outside.yaml").write_text("kept")
    Path("link.yaml").symlink_to("../outside.yaml")
    own = visitor()
    assert own.get("/job", query_string={"file": name}).status_code == 422
    assert "error" in own.post("/job/save", file=name, text="new", stamp="").json
    assert Path("../outside.yaml").read_text() == "kept"


def test_neither_a_crawl_nor_a_rule_leaves_the_project():
    own = visitor()
    assert "outside the project" in own.post("/tables/crawl", path="..", database="x").json["error"]
    rule = 'Rules = [FileSize "../outside" > 1 B]'
    assert "outside the project" in own.post("/tables/shop.data/editor/try", text=rule).json["error"]


def test_a_password_is_not_shown_and_outlasts_a_save():
    Path("job.yaml").write_bytes(SECRET_JOB.replace("\n", "\r\n").encode())
    own = visitor()
    page = own.get("/job?file=job.yaml").text
    text, stamp = (
        SECRET_JOB.replace("s3cret", re.search(r"hidden-secret-\w+", page)[0]),
        page.partition('name="stamp" value="')[2][:64],
    )
    assert "s3cret" not in page
    assert "s3cret" not in own.post("/job/view", file="job.yaml", text=text, node="a").text
    own.post("/job/save", file="job.yaml", text=f"{text}retries: 1\n", stamp=stamp)
    assert Path("job.yaml").read_bytes() == f"{SECRET_JOB}retries: 1\n".replace("\n", "\r\n").encode()


def opened(own):
    page = own.get("/job?file=job.yaml").text
    text = html.unescape(re.search(r'<textarea[^>]*name="text"[^>]*>\n?(.*?)</textarea>', page, re.DOTALL)[1])
    return text, page.partition('name="stamp" value="')[2][:64]


def test_each_password_stays_with_its_address_through_many_saves():
    lines = [
        "sources:\n",
        '  a: {path: "postgresql://me:AAA@127.0.0.1:9/x?table=t"}\n',
        '  b: {path: "postgresql://127.0.0.1:9/y?table=t&password=BBB"}\n',
    ]
    Path("job.yaml").write_text("".join(lines))
    text, stamp = opened(own := visitor())
    assert "not valid YAML" not in own.post("/job/view", file="job.yaml", text=text).text
    for order in ((0, 2, 1), (0, 2), (0, 2), (0, 1, 2)):
        edited = "".join(text.splitlines(keepends=True)[at] for at in order)
        stamp = own.post("/job/save", file="job.yaml", text=edited, stamp=stamp).json["stamp"]
        assert Path("job.yaml").read_text() == "".join(lines[at] for at in order)
    assert "type the password" in visitor().post("/job/save", file="job.yaml", text=text, stamp=stamp).json["error"]


def test_a_stand_in_outside_an_address_stays_one():
    Path("job.yaml").write_text(SECRET_JOB)
    stand_in = re.search(r"hidden-secret-\w+", opened(own := visitor())[0])[0]
    text = f"sources: {{a: data}}\nsteps: {{b: {{input: a, derive: {{p: \"'{stand_in}'\"}}}}}}\n"
    assert stand_in in own.post("/job/preview", file="job.yaml", text=text, node="b").json["html"]


def test_what_has_changed_meanwhile_is_not_overwritten():
    own, save = visitor(), "/tables/shop.data/editor/save"
    for place in ({"file": "r.dqdl"}, {"ruleset": "mine"}):
        stamp = own.post(save, text="Rules = [RowCount > 0]", stamp="", **place).json["stamp"]
        assert "stamp" in own.post(save, text="Rules = [RowCount > 1]", stamp=stamp, **place).json
        assert "has changed" in own.post(save, text="Rules = [RowCount > 2]", stamp=stamp, **place).json["error"]
    assert Path("r.dqdl").read_text() == "Rules = [RowCount > 1]"


def test_no_page_runs_the_users_python_and_read_only_never_does():
    Path("steps.py").write_text("open('ran', 'w')\ndef same(rows): return rows\n")
    Path("job.yaml").write_text(job := "sources: {a: data}\nsteps: {b: {input: a, python: 'steps.py:same'}}\n")
    own, given = visitor(), {"file": "job.yaml", "text": job, "node": "b"}
    assert [own.get(path).status_code for path in ("/", "/jobs", "/job?file=job.yaml", "/incidents")] == [200] * 4
    assert own.post("/job/view", **given).json["previews"] is False
    assert "error" in own.post("/job/preview", **given).json
    assert "error" in visitor(read_only=True).post("/job/preview", **given, asked="yes").json
    assert not Path("ran").exists()
    assert "html" in own.post("/job/preview", **given, asked="yes").json


def test_read_only_refuses_every_change():
    own = visitor(read_only=True)
    table = [f"/tables/shop.data/{each}" for each in ("schema", "check", "editor/save")]
    others = ["/tables/crawl", "/job/save", "/job/run", "/workflows/run", "/deliveries/approve", "/quarantine/release"]
    assert {own.post(place).status_code for place in (*table, *others)} == {403}
    assert "Passed" in own.post("/tables/shop.data/editor/judge", text="Rules = [RowCount = 1]").json["html"]


def test_read_only_reads_only_what_a_saved_job_names():
    Path("../private.csv").write_text("confidential\n1\n")
    Path("job.yaml").write_text(
        job := "parameters: {p: ./data}\nsources: {a: '${p}'}\ntargets: {t: {input: a, path: o}}\n"
    )
    own, given = visitor(read_only=True), {"file": "job.yaml", "node": "a"}
    for place in ("/job/view", "/job/preview"):
        quoting = job + "steps: {g: {input: a, check: {rules: ../private.csv}}}"
        for more in ({"text": quoting}, {"text": job, "parameters": "p=../private.csv"}):
            assert re.findall("confidential|read-only console", own.post(place, **given, **more).text) == [
                "read-only console"
            ]
    assert "html" in own.post("/job/preview", **given, text=job, parameters="p=./data").json


@pytest.mark.parametrize(("path", "is_unasked"), [("data", True), ("/", False), ("..", False), ("s3://b", False)])
def test_a_path_that_is_being_typed_is_read_unasked_only_in_the_project(path, is_unasked):
    text, own = f"sources: {{a: '{path}'}}", visitor()
    assert own.post("/job/view", file="job.yaml", text=text, node="a").json["previews"] is is_unasked


def test_data_stays_text():
    page = visitor().get("/tables/shop.data/rows").text
    assert ("&lt;script&gt;hit()" in page, "<script>hit" in page) == (True, False)


def test_recommended_rules_keep_their_batches_unless_they_join_others():
    own, basis = visitor(), '# drawn with: {"batch_by": "id"}\n'
    for text, is_kept in (("Rules = [\n    RowCount > 0\n]\n", True), ('Rules = [IsUnique "id"]', False)):
        kept = own.post("/tables/shop.data/editor/keep", text=text, chosen=f"{basis}Rules = [RowCount < 9]")
        assert kept.json["text"].startswith(basis) is is_kept


def test_a_request_that_is_too_large_is_told_the_limit():
    assert "at most 4 MB" in visitor().post("/query", sql="a" * 5_000_000).json["error"]
