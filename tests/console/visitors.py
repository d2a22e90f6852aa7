"""The console without a browser or a socket."""

import html
import re
from pathlib import Path

from dqdl_console.server import application

HERE = "http://127.0.0.1:8000"


class Visitor:
    def __init__(self, **settings):
        self.app = application(Path.cwd(), "right", **settings)
        self.client = self.app.test_client()

    def get(self, path, base=HERE, **more):
        return self.client.get(path, base_url=base, **more)

    def post(self, place, origin=HERE, **fields):
        return self.client.post(place, base_url=HERE, data=fields, headers={"Origin": origin} if origin else {})

    def finish(self, place, **fields):
        """Start a task, and return its page once it has ended."""
        page = self.post(place, **fields).json["go"]
        self.app.config["PROJECT"].tasks.find(page.removeprefix("/tasks/")).process.wait()
        return self.get(page).text


def visitor(**settings):
    (found := Visitor(**settings)).get("/?token=right")
    return found


def values_of(name, page):
    return list(map(html.unescape, re.findall(rf'name="{name}" value="([^"]*)"', page)))
