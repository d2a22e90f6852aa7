"""Stops a backtracking pattern that runs away, whether on one value or a little on each of very many.

Time is the CPU time of the matching thread, so neither a busy machine nor a wait for the interpreter counts.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from dqdl.errors import RuleError

Result = TypeVar("Result")

SECONDS_FOR_ONE_VALUE = 2.0

# Every attempt earns time, some fifty times what an ordinary one takes. What is spent beyond that drains a reserve.
RESERVE_SECONDS = 10.0
_EARNED_PER_ATTEMPT = 100e-6
_EARNED_PER_CHARACTER = 5e-6

_SECONDS_BETWEEN_AUDITS = 0.05  # reading a thread's CPU time is a system call, too dear for every value


class _Ledger(threading.local):
    """One thread's account since its last audit."""

    def __init__(self) -> None:
        self.open()

    def open(self) -> None:
        self.earned = 0.0
        self.cpu_time = time.thread_time()
        self.next_audit = time.monotonic() + _SECONDS_BETWEEN_AUDITS


class Guard:
    """The time limits for one use of one pattern, shared by all threads. A thread makes its attempts inside `with`."""

    def __init__(self) -> None:
        self._reserve = RESERVE_SECONDS
        self._ledger = _Ledger()

    def __enter__(self) -> None:
        self._ledger.open()

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self._settle()

    def _settle(self) -> None:
        """Charge this thread's attempts to the reserve."""
        spent = time.thread_time() - self._ledger.cpu_time
        self._reserve = min(self._reserve + self._ledger.earned - spent, RESERVE_SECONDS)
        self._ledger.open()
        if self._reserve < 0:
            raise _ran_away("is far too slow on many values")

    def attempt(self, method: Callable[..., Result], text: str, start: int) -> Result:
        """Call the `search` or `fullmatch` of a compiled pattern."""
        ledger = self._ledger
        earned = _EARNED_PER_ATTEMPT + (0 if start else len(text) * _EARNED_PER_CHARACTER)
        ledger.earned += earned
        timeout = limit = SECONDS_FOR_ONE_VALUE + earned
        while True:
            try:
                result = method(text, start, None, False, False, timeout)  # by position, which is twice as quick
                break
            except MemoryError:
                raise _ran_away("ran out of memory on one value") from None
            except TimeoutError:
                # The package's clock counts every thread of the process, so the time may not have been ours.
                if time.thread_time() - ledger.cpu_time >= limit / 2:
                    raise _ran_away("took too long on one value") from None
                timeout *= 2
        if time.monotonic() > ledger.next_audit:
            self._settle()
        return result


def _ran_away(symptom: str) -> RuleError:
    return RuleError(f"the regex {symptom} and was stopped; look for repeats that overlap, as in (a+)+ or .*.*")
