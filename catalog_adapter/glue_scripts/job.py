"""A script's arguments, and the job that keeps its bookmarks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from catalog_adapter.glue_scripts.environment import Bookmarks, current
from catalog_adapter.glue_scripts.refusals import Options, Partial
from dqdl.common.names import listed
from dqdl.errors import UsageError

_BOOKMARK_MODES = ("job-bookmark-disable", "job-bookmark-enable", "job-bookmark-pause")


class GlueArgumentError(UsageError):
    pass


def getResolvedOptions(args: Sequence[str], options: Sequence[str]) -> dict[str, str]:
    """Return the arguments, with underscores for the hyphens in their names. None may be abbreviated."""
    words = [part for word in args[1:] for part in (word.split("=", 1) if word.startswith("--") else [word])]
    given = {
        name[2:].replace("-", "_"): value
        for name, value in pairwise(words)
        if name.startswith("--") and not value.startswith("--")
    }
    given = {"JOB_NAME": current().job_name, "JOB_RUN_ID": "jr_local", "TempDir": "", **given}
    if missing := [f"--{name}" for name in options if name.replace("-", "_") not in given]:
        raise GlueArgumentError(f"the script needs {listed(missing)}; give each with its value after the script's name")
    return given


class Job(Partial):
    def __init__(self, glue_context: Any) -> None:
        self._is_started = False

    def init(self, job_name: str, args: Mapping[str, str] | None = None) -> None:
        given = {"job-bookmark-option": (args or {}).get("job_bookmark_option", _BOOKMARK_MODES[0])}
        mode = Options("a job", given, given).choice("job-bookmark-option", *_BOOKMARK_MODES)
        environment, self._is_started = current(), True
        environment.job_name, environment.bookmarks = job_name, Bookmarks(job_name, mode.rpartition("-")[2])

    def isInitialized(self) -> bool:
        return self._is_started

    def commit(self) -> None:
        current().bookmarks.commit()
