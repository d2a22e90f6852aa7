"""Posts JSON within a time limit. Libraries' messages quote the address, so none of them is passed on."""

from __future__ import annotations

import json
import os
import ssl
import threading
import time
import urllib.request
from http import HTTPStatus
from http.client import HTTPException, InvalidURL

TOTAL_SECONDS = 5.0
_ATTEMPT_SECONDS = 3.0
_PAUSES = (0, 0.2, 0.6)  # before each attempt
_NO_ANSWER = "it did not answer in time"
_NO_ADDRESS = "the variable does not hold an http:// or https:// address"


class Delivery(threading.Thread):
    """A thread, since a socket's timeout bounds neither a name's look-up nor an answer that trickles in."""

    def __init__(self, variable: str, payload: object) -> None:
        super().__init__(daemon=True)
        self._address = os.environ.get(variable, "").strip()
        self._body = json.dumps(payload).encode()
        self._deadline = time.monotonic() + TOTAL_SECONDS
        self._problem: str | None = _NO_ANSWER
        self.start()

    def problem(self) -> str | None:
        """Waits for the delivery. None if the receiver took it."""
        self.join(max(0, self._deadline - time.monotonic()))
        return self._problem

    def run(self) -> None:
        for pause in _PAUSES:
            time.sleep(pause)
            self._problem, may_pass = self._attempt()
            if not may_pass or time.monotonic() > self._deadline:
                return

    def _attempt(self) -> tuple[str | None, bool]:
        if not self._address.lower().startswith(("http://", "https://")):
            return _NO_ADDRESS if self._address else "the variable is not set", False
        try:
            status = self._post()
        except (ValueError, InvalidURL):
            return _NO_ADDRESS, False
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                return "its certificate is not trusted", False
            return _NO_ANSWER if isinstance(cause, TimeoutError) else "it cannot be reached", True
        if status < HTTPStatus.MULTIPLE_CHOICES:
            return None, False
        if status < HTTPStatus.BAD_REQUEST:
            return f"it answered {status}, and redirects are not followed", False
        return f"it answered {status}", status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in (408, 429)

    def _post(self) -> int:
        opener = urllib.request.OpenerDirector()  # the usual one follows redirects
        for handler in (urllib.request.ProxyHandler, urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
            opener.add_handler(handler())
        headers = {"Content-Type": "application/json", "User-Agent": "dqdl"}
        with opener.open(urllib.request.Request(self._address, self._body, headers), timeout=_ATTEMPT_SECONDS) as reply:
            return int(reply.status)
