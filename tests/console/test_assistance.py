"""Help with half-typed rules, in the library and through the language server."""

import json
import subprocess
import sys

import pytest

from dqdl_console import assistance
from dqdl_console.job_drafts import JobDraft

TEXT = 'Rules = [\n    RowCount > 0,  # "😀\n    IsComplete "id",\n    ColumnValues "a" in ["x"] where "id > 1"\n]\n'


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("Rules = [IsC", "IsComplete"),
        ('Rules = [Mean "to', "total"),
        ("Rules = [Mean ", '"id"'),
        ("Rules = [ # Is", None),
    ],
)
def test_suggestions(typed, first):
    assert next((each.text for each in assistance.suggestions(typed, len(typed), ["id", "total"])), None) == first


def test_every_beginning_of_a_text_gets_an_answer():
    for end in range(len(TEXT)):
        assert all(0 <= each.start <= end for each in assistance.suggestions(TEXT[:end], end, ["id"]))
        assert all(each.span.start <= end for each in assistance.diagnostics(TEXT[:end]))
        assert assistance.hover(TEXT[:end], end) != ""


@pytest.mark.parametrize("unfinished", ["IsCompl", 'Mean "a" >', 'Mean "a'])
def test_an_unfinished_rule_leaves_the_others_to_be_judged(unfinished):
    ruleset = assistance.sound_part(f'Rules = [\n    RowCount > 0,\n    IsComplete "id",\n    {unfinished}\n]\n')
    assert [rule.type for rule in ruleset.rules] == ["RowCount", "IsComplete"]


def test_a_step_goes_in_and_out_of_a_job_and_its_comments_stay():
    text = "# Nightly.\nsources:\n    a: data  # the inbox\ntargets:\n    out: {input: a, path: '007', key: [no]}\n"
    draft = JobDraft(text)
    draft.insert_after("a", "trim", {"derive": {"n": "trim(n)"}})
    assert [(each.name, each.inputs) for each in JobDraft(draft.text).nodes] == [
        ("a", []),
        ("trim", ["a"]),
        ("out", ["trim"]),
    ]
    draft.remove("trim")
    assert draft.text == text


def test_the_language_server():
    document = {"uri": "file:///nowhere/r.dqdl"}
    with subprocess.Popen(
        [sys.executable, "-m", "dqdl_cli", "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:

        def send(method, params, **more):
            body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
            server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            server.stdin.flush()

        def receive():
            headers = dict(line.split(b": ") for line in iter(lambda: server.stdout.readline().strip(), b""))
            return json.loads(server.stdout.read(int(headers[b"Content-Length"])))

        def ask(method, **params):
            send(f"textDocument/{method}", {"textDocument": document, **params}, id=2)
            return receive()["result"]

        send("initialize", {"capabilities": {}, "processId": None, "rootUri": None}, id=1)
        assert receive()["result"]["capabilities"]["hoverProvider"]
        opened = {**document, "languageId": "dqdl", "version": 1, "text": 'Rules = [\r\nIsUnique "😀", IsCompl]'}
        send("textDocument/didOpen", {"textDocument": opened})
        (mistake,) = receive()["params"]["diagnostics"]
        assert mistake["range"]["start"] == {"line": 1, "character": 15}
        (item,) = ask("completion", position={"line": 1, "character": 22})
        assert (item["label"], item["textEdit"]["range"]["start"]["character"]) == ("IsComplete", 15)
        layout = {"tabSize": 4, "insertSpaces": True}
        assert ask("formatting", options=layout) == []
        change = {"range": mistake["range"], "text": "RowCount>0"}
        send("textDocument/didChange", {"textDocument": {**document, "version": 2}, "contentChanges": [change]})
        assert ["CRLF" in each["message"] for each in receive()["params"]["diagnostics"]] == [True]
        assert "No two rows" in ask("hover", position={"line": 1, "character": 2})["contents"]["value"]
        assert "    RowCount > 0\n" in ask("formatting", options=layout)[0]["newText"]
        server.stdin.close()
