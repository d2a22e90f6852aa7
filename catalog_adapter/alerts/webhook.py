"""Posts JSON within a time limit. Libraries' messages quote the address, so none of them is passed on."""

from __future__ import annotations

import json
import os
import re
import ssl
import threading
import time
import urllib.request
from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import HTTPException, InvalidURL

TOTAL_SECONDS = 5.0
_ATTEMPT_SECONDS = 3.0
_PAUSES = (0.2, 0.6)  # before each further attempt
_MOST_WAITED_SECONDS = 30.0  # in all, for a receiver that says when to try again
_LEAST_WAIT_SECONDS = 0.5
_NO_ANSWER = "it did not answer in time"
_NO_ADDRESS = "the variable does not hold an http:// or https:// address"


class Post(threading.Thread):
    """A thread, since a socket's timeout bounds neither a name's look-up nor an answer that trickles in."""

    def __init__(self, variable: str, payload: object) -> None:
        super().__init__(daemon=True)
        self._address = os.environ.get(variable, "").strip()
        self._body = json.dumps(payload).encode()
        self._deadline = time.monotonic() + TOTAL_SECONDS
        self._problem: str | None = _NO_ANSWER
        self._asked_wait: float | None = None  # by the last answer
        self.start()

    def problem(self) -> str | None:
        """Waits for the delivery. None if the receiver took it."""
        while self.is_alive() and (left := self._deadline - time.monotonic()) > 0:  # the deadline may move
            self.join(left)
        return self._problem

    def run(self) -> None:
        pauses, patience = list(_PAUSES), _MOST_WAITED_SECONDS
        while True:
            self._asked_wait = None
            self._problem, may_pass = self._attempt()
            if not may_pass or time.monotonic() > self._deadline:
                return
            if (wait := self._asked_wait) is None:
                if not pauses:
                    return
                wait = pauses.pop(0)
            elif (patience := patience - wait) < 0:
                self._problem = f"{self._problem}, and asked for a wait of over {_MOST_WAITED_SECONDS:g} s"
                return
            else:
                self._deadline += wait
            time.sleep(wait)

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
            self._asked_wait = _seconds_until(reply.headers.get("Retry-After", "").strip())
            return int(reply.status)


def _seconds_until(retry_after: str) -> float | None:
    """Return the wait that a Retry-After header asks for, as a number of seconds or as a time."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return max(float(retry_after), _LEAST_WAIT_SECONDS)
    try:
        moment = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return None
    return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time(), _LEAST_WAIT_SECONDS)
