"""The signals that ask a process to end: they stop a command as Ctrl-C does, unless it honours them in its own time."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ENDING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_SECONDS_TO_UNWIND = 3.0


class Interruptions:
    """Python acts on a signal only between two of its own steps, so a thread listens while a library is at work."""

    def __init__(self) -> None:
        self._heeded = _not_ignored()
        self._received = 0
        self._is_raised = False

    def status_of(self, command: Callable[[], int]) -> int:
        """The command's exit status, or 128 and the number of the signal that stopped it."""
        if sys.platform == "win32":  # which has no signal but Ctrl-C
            return command()
        heard, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        os.register_at_fork(after_in_child=self._withdraw)
        threading.Thread(target=self._listen, args=(heard,), daemon=True).start()
        try:
            for each in {*self._heeded, signal.SIGINT}:
                signal.signal(each, self._handle)
            status = command()
            self._is_raised = True  # there is nothing left to stop
        except KeyboardInterrupt:
            status = 128 + signal.SIGINT
        return 128 + self._received if self._received else status

    def _withdraw(self) -> None:
        """A user's function may fork a pool of processes, and end them with SIGTERM."""
        signal.set_wakeup_fd(-1)
        for each in self._heeded:
            signal.signal(each, signal.SIG_DFL)

    def _handle(self, number: int, _: object) -> None:
        """Raises only once, so that an impatient second signal does not cut the tidying short."""
        if number in self._heeded:
            self._received = self._received or number
        if number == signal.SIGINT and self._received and not self._is_raised:
            self._is_raised = True
            raise KeyboardInterrupt

    def _listen(self, heard: int) -> None:
        while (number := os.read(heard, 1)[0]) not in self._heeded or signal.getsignal(number) != self._handle:
            pass
        self._received = number
        if number != signal.SIGINT:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)  # the one that stops a Polars query
        time.sleep(_SECONDS_TO_UNWIND)
        from dqdl.temporary import remove_all

        remove_all()
        os._exit(128 + number)  # as a kill would, which every store and commit survives


@contextmanager
def on_termination(act: Callable[[], None]) -> Iterator[None]:
    earlier = {each: signal.signal(each, lambda *_: act()) for each in _not_ignored()}
    try:
        yield
    finally:
        for each, handler in earlier.items():
            signal.signal(each, handler)


def _not_ignored() -> list[signal.Signals]:
    """`nohup` has a process ignore SIGHUP, and a shell's `&` Ctrl-C."""
    return [each for each in _ENDING if signal.getsignal(each) != signal.SIG_IGN]
