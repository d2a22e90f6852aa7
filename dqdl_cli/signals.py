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
_SECONDS_BETWEEN_TRIES = 0.1


class Interruptions:
    """Python acts on a signal only between two of its own steps, so a thread listens while a library is at work."""

    def __init__(self) -> None:
        self._heeded = _not_ignored()
        self._received = 0
        self._is_raised = False

    def run(self, command: Callable[[], int]) -> int:
        """The command's exit status. If a signal stops it, this never returns."""
        if sys.platform == "win32":  # which has no signal but Ctrl-C
            return command()
        heard, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        os.register_at_fork(after_in_child=self._withdraw)
        sys.unraisablehook = self._notice_loss
        status = 128 + signal.SIGINT
        try:
            for each in {*self._heeded, signal.SIGINT}:
                signal.signal(each, self._handle)
            threading.Thread(target=self._listen, args=(heard,), daemon=True).start()
            status = command()
            self._is_raised = True  # there is nothing left to stop
        except BaseException as error:
            if not self._received and not isinstance(error, KeyboardInterrupt):
                raise
        if self._received:
            # Python's own way out aborts if a library's threads still call it. And a shell ends a loop only if its
            # command died of the signal.
            _remove_temporary_files()
            self._withdraw()
            signal.raise_signal(self._received)
            os._exit(128 + self._received)  # a container's first process cannot die of a signal
        return status

    def _withdraw(self) -> None:
        """Restore the handlers, also in a forked child: a user's function may start a pool and end it with SIGTERM."""
        signal.set_wakeup_fd(-1)
        for each in self._heeded:
            signal.signal(each, signal.SIG_DFL)

    def _handle(self, number: int, _: object) -> None:
        """Raises only once, so that an impatient second signal does not cut the tidying short."""
        if number in self._heeded:
            self._received = self._received or number
        if number == signal.SIGINT and self._received and not self._is_raised:
            self._is_raised = True
            sys.excepthook = lambda *_: None  # an import that is cut short may fail with any error at all
            if not isinstance(sys.exception(), KeyboardInterrupt):  # Polars raises its own, before this is called
                raise KeyboardInterrupt

    def _notice_loss(self, lost: sys.UnraisableHookArgs) -> None:
        """An exception that is raised inside a finalizer goes nowhere."""
        if lost.exc_type is KeyboardInterrupt:
            self._is_raised = False
        else:
            sys.__unraisablehook__(lost)

    def _listen(self, heard: int) -> None:
        while (number := os.read(heard, 1)[0]) not in self._heeded or signal.getsignal(number) != self._handle:
            pass
        self._received = self._received or number
        signal.siginterrupt(signal.SIGINT, True)  # Polars has asked for waits to go on through it
        deadline = time.monotonic() + _SECONDS_TO_UNWIND
        while time.monotonic() < deadline:
            if not self._is_raised:  # SIGINT is the one that stops a Polars query
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            time.sleep(_SECONDS_BETWEEN_TRIES)
        _remove_temporary_files()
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


def _remove_temporary_files() -> None:
    """Importing here could wait for ever on an import that the signal cut short."""
    if remove_all := getattr(sys.modules.get("dqdl.storage.temporary"), "remove_all", None):
        remove_all()
