import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from catalog_adapter.alerts import webhook


class _Limited(BaseHTTPRequestHandler):
    """Refuses each post for a second from the first, as Slack does."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.times.append(time.monotonic())
        self.send_response(429 if self.server.times[-1] < self.server.times[0] + 1 else 200)
        self.send_header("Retry-After", self.server.retry_after())
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def limited(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), _Limited) as server:
        server.times = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}/")
        yield server
        server.shutdown()


@pytest.mark.parametrize("retry_after", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
def test_the_wait_that_a_receiver_asks_for_is_kept_and_costs_no_time_limit(limited, monkeypatch, retry_after):
    monkeypatch.setattr(webhook, "TOTAL_SECONDS", 0.9)
    limited.retry_after = retry_after
    assert webhook.Post("HOOK", {}).problem() is None
    assert len(limited.times) == 2


def test_a_long_wait_is_not_sat_out(limited):
    limited.retry_after = lambda: "3600"
    assert "asked for a wait" in webhook.Post("HOOK", {}).problem()
    assert len(limited.times) == 1
