"""Batches that are a table's files, or the folders that hold them. Each is read once, by itself."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from itertools import takewhile

from dqdl.backtests.past import ReplayedHistory
from dqdl.backtests.periods import period_label
from dqdl.backtests.records import MOST_BATCHES, BatchLabel, Period, too_many_batches
from dqdl.errors import UsageError
from dqdl.evaluation import Inputs, RunPlan, Settings, judge, measure, plan
from dqdl.results.result import Result
from dqdl.rules.context import Context
from dqdl.syntax.tree import Ruleset
from dqdl.vocabulary.expressions import PRIMARY

# As in 2024-01-31, 20240131, 2024/01/31 and year=2024/month=1/day=31.
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:[-_./](?:\w+=)?(\d\d?)[-_./](?:\w+=)?(\d\d?)(?!\d)|(\d\d)(\d\d))")


class FileBatches:
    def __init__(self, inputs: Inputs, by: str, rulesets: Sequence[Ruleset], settings: Settings) -> None:
        self.by, self._inputs, self._rulesets, self._settings = by, inputs, rulesets, settings
        table = inputs.tables[PRIMARY]
        is_limited = inputs.condition and inputs.files
        why = "its condition reads other rows or the clock" if is_limited else "is not a folder of files"
        refusal = UsageError(f'cannot cut {table.name} by {by}: it has no column "{by}", and {why}')
        if not inputs.files:
            raise refusal
        table.confirm(table.columns)  # or one file's rows would confirm a type for all
        groups = defaultdict(list)
        for file in inputs.files:
            groups[file.uri if by == "file" else file.uri.rpartition("/")[0]].append(file)
        if len(groups) > MOST_BATCHES:
            raise too_many_batches()
        labels = _labels(list(groups))
        self.period: Period | None = "day" if labels[0].start else None
        self.labels = sorted(labels, key=lambda label: (label.start or date.min, _natural(label.name)))
        if (parts := inputs.engine.split_by_files([groups[str(label.value)] for label in self.labels])) is None:
            raise refusal
        self._parts = parts

    def check(self, place: int, now: datetime, histories: Sequence[ReplayedHistory]) -> Iterator[Result]:
        """Yield the result of one batch under each ruleset."""
        inputs, is_fixed = self._inputs, self._settings.forecast == "fixed"
        engine = self._parts[place](now)
        for ruleset, history in zip(self._rulesets, histories, strict=True):
            context = Context(engine, now, history.baseline, fixed_forecast=is_fixed)
            planned: RunPlan = measure(context, partial(plan, ruleset, context, self._settings))
            yield judge(planned, inputs.of_batch(engine))


def _labels(paths: Sequence[str]) -> list[BatchLabel]:
    """Name each path by what tells it from the others. If each of them holds a date, the batches are of those days."""
    folders = [path.split("/")[:-1] for path in paths]
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*folders, strict=False))))
    names = [path.split("/", shared)[-1] for path in paths]
    days = [_day(path) for path in paths]
    if None in days or (len(set(days)) == 1 and len(paths) > 1 and not _day(names[0])):
        return list(map(BatchLabel, names, paths))
    dated = zip(filter(None, days), names, paths, strict=True)
    return [period_label(day, "day")._replace(name=name, value=path) for day, name, path in dated]


def _day(path: str) -> date | None:
    """Return the last date in the path. The long numbers in the names of Spark's files are none."""
    for found in reversed(_DAY.findall(re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "", path))):
        with suppress(ValueError):
            return date(*(int(part) for part in found if part))
    return None


def _natural(name: str) -> list[str]:
    """Return a key that puts `2` before `10`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
