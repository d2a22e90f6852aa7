"""Real processes, for what cannot be tried inside the test's own."""

import signal
import subprocess
import sys
from contextlib import contextmanager

CHECK = ["check", "data", "--rules", "r.dqdl"]


@contextmanager
def started(*arguments, ignoring=(), **options):
    def set_signals():  # whatever the test run itself inherited
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(each, signal.SIG_IGN if each in ignoring else signal.SIG_DFL)

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | {"preexec_fn": set_signals}
    # -B: under a limit on the size of files, Python would leave bytecode that is cut short.
    with subprocess.Popen([sys.executable, "-B", *arguments], text=True, **streams | options) as process:
        try:
            yield process
        finally:
            process.kill()


def ended(process):
    """Its status and standard error."""
    errors = process.communicate(timeout=120)[1]
    return process.returncode, errors


def command(*words, **options):
    with started("-m", "dqdl_cli", *words, **options) as process:
        return ended(process)
