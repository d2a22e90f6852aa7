"""Each field of each route gets odd texts in turn. DQDL_FUZZ_ALL=1 tries every pair, in place of a fixed share."""

import json
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from catalog_adapter import crawl, jobs, open_catalog
from dqdl_console import tasks
from tests.console.test_incidents import JOB, RULES, deliver
from tests.console.visitors import HERE, values_of, visitor

MARK = "\"'><x-hit a=1></textarea>{{7*7}}"
ODD = [
    *("", " ", "-1", "²", "9" * 5000, "\0", "a\0b.yaml", "\r\n", "\u202e😀", "--help", "..", "/", "~nobody", "*", "%"),
    *(MARK, f"{MARK.replace('/', '')}.yaml", "loop.yaml", "folder.yaml", "x" * 300 + ".yaml", "a=b", "a=\0"),
    *("[" * 300, "null", "[1]", "[[1, 2, 3]]", '[["a", "b", "\\ud800"]]', "{a: 1}", "? [a]\n: b", "&a [*a]", "1.5."),
    *("!!binary x", "<<", "a: !!int x", "a: !!bool x", "a: 2025-13-45", 'a: "\\ud800"', "a: &a {b: *a}", "a: 1\na: 2"),
    *("%YAML 1.7\n---\na: 1", "sources: {1: 2, null: , [a]: b}", "sources: &a {a: *a}", "sources: {a: {<<: 1}}"),
    *('sources: {orders: "\\0", "\\ud800": a}', "sources: !!set {orders}", "sources: !!omap [orders: 1]"),
    *("{sources: {a: inbox}}", "sources: !x {}", "targets: {orders: }", "steps: {orders: {check: [1], input: {}}}"),
    "steps: {orders: {route: {1: a}, inputs: [[a]]}}",
    f"sources: {{orders: inbox, {json.dumps(MARK)}: {json.dumps(MARK)}}}",
    *(f"Rules = [IsComplete {json.dumps(MARK)}]", 'Rules = [FileSize "\\u0000" > 1 B]', 'Analyzers = [Mean "id"]'),
    *('Rules = [ReferentialIntegrity "id" "no.id" = 1]', "Rules = [" + "(" * 500, "Rules = []"),
]
SHARE = 1 if os.environ.get("DQDL_FUZZ_ALL") else 20
JOB_FIELDS = {"file": "job.yaml", "parameters": ""}
DRAFT = {**JOB_FIELDS, "text": JOB, "node": "orders", "stamp": ""}
EDITOR = {"file": "", "ruleset": "", "text": RULES, "stamp": "", "cursor": "9", "chosen": RULES, "batch_by": "id"}
CRAWL = dict.fromkeys(("database", "connection", "separator", "null-value", "decimal"), "")
EDITS = [
    {"action": "add", "kind": "filter", "name": ""},
    {"action": "remove"},
    {"action": "split", "column": "shop", "answer-0": ",", "answer-1": "a"},
    {
        "action": "set",
        "field-path": "inbox",
        "field-types": "id: int",
        "field-skip_rows": "1",
        "field-bookmark": "true",
    },
]
FIELDS = {  # by the start of the route, the first that fits
    "/job/edit": [{"text": JOB, "node": "orders", **each} for each in EDITS],
    "/job": [DRAFT],
    "/tables/<name>/editor": [EDITOR, {**EDITOR, "file": "new.dqdl", "copy": "shop.inbox"}],
    "/tables/<name>/schema": [{"version": "1", "name-0": "id", "type-0": "bigint", "comment-0": "", "description": ""}],
    "/tables/<name>": [{"ruleset": "a"}],
    "/tables": [{"search": "", "from": "", "path": "inbox", **CRAWL}],
    "/deliveries": [
        {**JOB_FIELDS, "delivery": "2", "reason": "", "stamp": "", "late": "2.csv", "into": "9", "path": ""}
    ],
    "/quarantine": [{**JOB_FIELDS, "delivery": "", "rule": "", "row": "", "edits": "[]", "reason": "", "stamp": ""}],
    "/workflow": [{"file": "flow.yaml", "parameters": "", "text": "tasks: {}", "stamp": ""}],
    "/rules": [{"file": "orders.dqdl", "text": RULES, "stamp": ""}],
    "/": [{"sql": "select 1"}],
}


def start_nothing(command, **options):
    """What a command makes of its words is tested with the commands. This fails as starting one would."""
    if any(b"\0" in os.fsencode(word) for word in command):
        raise ValueError("embedded null byte")
    return SimpleNamespace(poll=lambda: 0)


def requests_to(rule, usual):
    """Yield a path and fields, of which one is odd or missing."""
    for own in next(each for start, each in FIELDS.items() if rule.rule.startswith(start)):
        whole = {
            **{name: usual[name] for name in rule.arguments},
            **own,
            **({"row": usual["row"]} if "row" in own else {}),
        }
        for name in whole:
            for at, text in enumerate([None, *ODD]):
                if text == MARK or zlib.crc32(f"{rule.rule} {name} {at}".encode()) % SHARE == 0:
                    fields = {key: each for key, each in {**whole, name: text}.items() if each is not None}
                    path = re.sub(r"<(?:.*?:)?(\w+)>", lambda m, f=fields: quote(f.get(m[1], ""), safe=""), rule.rule)
                    yield path, fields


@pytest.mark.usefixtures("folder")
def test_no_request_is_a_fault_and_text_stays_text(monkeypatch, caplog):
    cell = MARK.replace('"', '""')
    deliver("1.csv", f'1,Oslo,5\n2,"{cell}",-1')
    deliver(f"{MARK.replace('/', '')}.csv", "3,,5")
    Path("flow.yaml").write_text("tasks: {a: {job: job.yaml}}")
    Path("folder.yaml").mkdir()
    Path(os.fsdecode(b"\xff.yaml")).write_text(JOB.replace("load", "other"))
    Path("loop.yaml").symlink_to("loop.yaml")
    crawl(open_catalog(), "inbox", "shop")
    jobs.run_job("job.yaml")
    own, faults, count = visitor(), {}, 0
    monkeypatch.setattr(tasks, "subprocess", SimpleNamespace(Popen=start_nothing, DEVNULL=None))
    usual = {"name": "shop.inbox", "tab": "rows", "run_id": "1", "remedy": "replace", "action": "run"}
    usual["task_id"] = own.post("/query", sql=MARK).json["go"].removeprefix("/tasks/")
    usual["row"] = values_of("row", own.get("/quarantine?file=job.yaml").text)[0]
    for rule in sorted(own.app.url_map.iter_rules(), key=lambda each: "GET" not in each.methods):
        for path, fields in requests_to(rule, usual | {"filename": "job.js"}):
            caplog.clear()
            if "GET" in rule.methods:
                answer = own.get(path, query_string=fields)
            else:
                answer = own.client.post(path, base_url=HERE, data=fields, headers={"Origin": HERE})
            shown = [answer.text] if answer.mimetype == "text/html" else []
            shown += [answer.json.get(key, "") for key in ("html", "canvas", "form")] if answer.is_json else []
            answer.close()
            count += 1
            if answer.status_code >= 500 or any("<x-hit" in each for each in shown):
                error = caplog.records[-1].exc_info[1] if caplog.records else "markup"
                faults.setdefault(
                    f"{rule.endpoint}: {error!r:.90}",
                    {name: f"{each:.60}" for name, each in fields.items() if each in ODD and each},
                )
    assert not faults, "\n".join(f"{fault} {fields}" for fault, fields in faults.items())
    print(count, "requests")


def test_the_language_server_outlasts_odd_messages(tmp_path):
    def framed(method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)

    uris = [(tmp_path / "r.dqdl").as_uri(), "untitled:1", "", "file:///a%00b/r.dqdl"]
    places = [{"line": line, "character": at} for line, at in ((0, 0), (0, 10), (0, 2**31 - 1), (1, 0), (2**31 - 1, 1))]
    messages = [framed("initialize", {"capabilities": {}, "processId": None, "rootUri": None}, id=0)]

    def ask(method, uri, **params):
        messages.append(framed(f"textDocument/{method}", {"textDocument": {"uri": uri}, **params}, id=len(messages)))

    def ask_all(uri, place):
        ask("completion", uri, position=place)
        ask("hover", uri, position=place)
        ask("formatting", uri, options={"tabSize": 0, "insertSpaces": False})

    for uri in uris:
        ask_all(uri, places[0])  # of a document that is not open
    for at, text in enumerate([*ODD, 'Rules = [Mean "\ud800', "\ufeffRules\r=\u2028[\x0cIs\x85", RULES]):
        document = {"uri": uris[at % len(uris)], "version": 1}
        messages.append(framed("textDocument/didOpen", {"textDocument": {**document, "languageId": "", "text": text}}))
        for place in places:
            ask_all(document["uri"], place)
        change = {"range": {"start": places[at % 5], "end": places[at % 3]}, "text": text[:9]}
        messages.append(framed("textDocument/didChange", {"textDocument": document, "contentChanges": [change]}))
    asked = sum(b'"id": ' in each[-12:] for each in messages)
    for params in (None, [], {}, {"textDocument": 1}, {"textDocument": {"uri": ""}, "position": {"line": -1}}):
        messages += [framed("textDocument/hover", params, id="odd"), framed("textDocument/didOpen", params)]
    messages += [b"Content-Length: 2\r\n\r\n{]", b"Content-Length: 2\r\n\r\n[]", framed("nothing", {}, id="odd")]
    messages += [framed("shutdown", None, id="last"), framed("exit", None)]
    ended = subprocess.run(
        [sys.executable, "-m", "dqdl_cli", "lsp"], input=b"".join(messages), capture_output=True, check=False
    )
    answers = [json.loads(each) for each in re.split(rb"Content-Length: [^{]*", ended.stdout)[1:]]
    numbered = [each for each in answers if isinstance(each.get("id"), int)]
    assert {each["error"]["message"] for each in numbered if "error" in each} == set()
    assert b"Traceback" not in ended.stderr, ended.stderr[-3000:].decode()
    assert (len(numbered), answers[-1]["id"], ended.returncode) == (asked, "last", 0)
