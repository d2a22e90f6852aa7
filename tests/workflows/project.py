"""A folder with a workflow in it, and a webhook's receiver on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from catalog_adapter.workflows import execution
from catalog_adapter.workflows.tasks import perform
from dqdl_cli.main import main
from tests.jobs.project import Project

SECRET = "s3cret-t0ken"
GOOD, BAD = "id,total\n1,5\n", "id,total\n1,-777\n"


class Flows(Project):
    def __init__(self, folder, capsys):
        super().__init__(folder, capsys)
        self.flow = folder / "flow.yaml"
        self.write("rules.dqdl", 'Rules = [ColumnValues "total" > 0]')
        self.write("good.csv", GOOD)
        self.write("bad.csv", BAD)

    def workflow(self, text):
        """GOOD, BAD and BROKEN stand for checks that pass, fail and cannot run."""
        for word in ("GOOD", "BAD", "BROKEN"):
            text = text.replace(word, f"check: {{path: {word.lower()}.csv, rules: rules.dqdl}}")
        return self.write("flow.yaml", text)

    def python_job(self, name, body):
        self.write(f"{name}.py", f"import os, pathlib, time\n\ndef step(frame):\n    {body}\n    return frame\n")
        steps = f"steps: {{s: {{input: a, python: '{name}.py:step'}}}}"
        self.write(f"{name}.yaml", f"sources: {{a: good.csv}}\n{steps}\ntargets: {{t: {{input: s, path: out/{name}}}}}")

    def dqdl(self, *words):
        self._capsys.readouterr()
        status = main(list(map(str, words)))
        return status, *self._capsys.readouterr()

    def outcome(self, action="run", *words):
        status, out, err = self.dqdl("workflow", action, self.flow, "--format", "json", *words)
        assert out, err
        return status, {task["name"]: task["state"] for task in json.loads(out)["tasks"]}

    def runs(self):
        return json.loads(self.dqdl("workflow", "runs", self.flow, "--format", "json")[1])


def without_processes(monkeypatch):
    """Tasks do their real work in this process, which spares each an interpreter's start. Returns those started."""
    started = []

    class InPlace:
        def __init__(self, task, folder):
            started.append(task.name)
            self._outcome = perform(task, folder)

        def poll(self):
            return self._outcome

        def end(self, otherwise):
            return self._outcome

    monkeypatch.setattr(execution, "TaskProcess", InPlace)
    return started


def shows_bad_value(output):
    """One random id in some thousands holds -777 too, but with more digits after it."""
    return bool(re.search(r"-777\b", str(output)))


class Receiver(ThreadingHTTPServer):
    """It gives the statuses in `answers`, and then 200. None stands for an answer that trickles in without end."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/{SECRET}"
        self.bodies, self.paths, self.answers, self.closing = [], [], [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def texts(self):
        return [body["text"] for body in self.bodies]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.do_GET()

    def do_GET(self):
        self.server.paths.append(self.path)
        if (status := self.server.answers.pop(0) if self.server.answers else 200) is None:
            while not self.server.closing.wait(0.05):
                self.wfile.write(b"H")
            return
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass
