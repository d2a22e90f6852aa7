"""Runs a command and kills its own process at a chosen call: killer.py JOB MODULE:NAME before|after COUNT [WORD...].

The words are those of `dqdl job` that come before the job's file; by default, `run`.
"""

import os
import pkgutil
import signal
import sys

from catalog_adapter.jobs.sources import growth
from dqdl_cli.main import main


def run_until(job, place, moment, count, *words):
    module, _, path = place.partition(":")
    owner_path, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{owner_path}")
    original, calls = getattr(owner, name), []

    def die_at(now):
        if now == moment and len(calls) == int(count):
            os.kill(os.getpid(), signal.SIGKILL)

    def wrapped(*arguments, **options):
        calls.append(name)
        die_at("before")
        result = original(*arguments, **options)
        die_at("after")
        return result

    growth.QUIET_SECONDS = 0  # the test has finished writing its files
    setattr(owner, name, wrapped)
    return main(["job", *(words or ["run"]), job])


if __name__ == "__main__":
    sys.exit(run_until(*sys.argv[1:]))
