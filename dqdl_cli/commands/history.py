"""`dqdl history`: list, show, exclude and prune past runs."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dqdl.common.names import unknown
from dqdl.common.numbers import counted
from dqdl.errors import HistoryError
from dqdl.history.records import Series
from dqdl.history.store import History
from dqdl.storage.workspace import Workspace
from dqdl_cli import flags
from dqdl_cli.commands import history_views as views
from dqdl_cli.terminal import is_terminal

_HOURS_IN = {"h": 1, "d": 24, "w": 168}
_SHOWN_AS_TEXT = 30
_DATASET_HELP = "its name, as dqdl history lists it"
_RUN_HELP = "its number, as dqdl history runs lists it"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_datasets, format="text", file=None)
    _add_shared_arguments(parser, formats=True)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")

    def add(name: str, act: Callable[[argparse.Namespace], str], summary: str) -> argparse.ArgumentParser:
        aliases = ["list"] if act is _datasets else []  # as in `dqdl catalog`
        action = actions.add_parser(name, aliases=aliases, help=summary, description=summary)
        action.set_defaults(action=act)
        _add_shared_arguments(action, formats=act not in (_include, _exclude, _prune))
        return action

    add("datasets", _datasets, "list the datasets, each with its latest run (the default)")
    runs = add("runs", _runs, "list a dataset's runs")
    runs.add_argument("dataset", metavar="DATASET", help=_DATASET_HELP)
    show = add("show", _show, "show one run's verdicts and metrics")
    show.add_argument("run", metavar="RUN", type=flags.count, help=_RUN_HELP)
    metric = add("metric", _metric, "show a metric over time, or list a dataset's metrics")
    metric.add_argument("dataset", metavar="DATASET", help=_DATASET_HELP)
    metric.add_argument("metric", metavar="METRIC", nargs="?", help="its name or the end of it, such as total.Sum")
    metric.add_argument("--qualifier", metavar="TEXT", default="", help="only series whose filter or SQL holds this")
    for listing in (runs, metric):
        limit = f"only the newest N runs (default: {_SHOWN_AS_TEXT} as text, otherwise all)"
        listing.add_argument("--limit", metavar="N", type=flags.count, help=limit)

    for choice in (
        add("include", _include, "count runs in the baseline for last() and anomalies"),
        add("exclude", _exclude, "leave runs out of the baseline for last() and anomalies"),
    ):
        choice.add_argument("runs", metavar="RUN", type=flags.count, help=_RUN_HELP, nargs="+")

    prune = add("prune", _prune, "list old runs and, with --yes, delete them")
    scope = prune.add_mutually_exclusive_group(required=True)
    scope.add_argument("dataset", metavar="DATASET", nargs="?", help=_DATASET_HELP)
    scope.add_argument("--all", action="store_true", help="prune every dataset")
    prune.add_argument("--older-than", metavar="AGE", type=_age, help="only runs older than this: 36h, 90d or 8w")
    prune.add_argument("--keep", metavar="N", type=flags.count_from_zero, help="spare each dataset's newest N runs")
    prune.add_argument("--yes", action="store_true", help="delete them, which cannot be undone")


def _add_shared_arguments(parser: argparse.ArgumentParser, *, formats: bool) -> None:
    """Add the flags that may stand before or after the action, where no default may overwrite the other place."""
    parser.add_argument(
        "--file", metavar="FILE", type=Path, default=argparse.SUPPRESS, help="the history (default: the workspace's)"
    )
    if formats:
        flags.add_format(parser, views.FORMATS, argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    sys.stdout.write(arguments.action(arguments))
    return 0


def _datasets(arguments: argparse.Namespace) -> str:
    has_history = arguments.file or _path(arguments).exists()
    datasets = _open(arguments).datasets() if has_history else []
    if not datasets:
        print("no runs yet; dqdl check records them when it is given --dataset NAME", file=sys.stderr)
    return views.datasets(datasets, arguments.format)


def _runs(arguments: argparse.Namespace) -> str:
    history = _open(arguments)
    runs = history.runs(_known_dataset(history, arguments.dataset), _limit(arguments))
    _note_if_cut(len(runs), arguments)
    return views.runs(runs[::-1], arguments.format)


def _show(arguments: argparse.Namespace) -> str:
    history = _open(arguments)
    return views.run(history.summary(arguments.run), history.run(arguments.run), arguments.format)


def _metric(arguments: argparse.Namespace) -> str:
    history = _open(arguments)
    dataset = _known_dataset(history, arguments.dataset)
    measured = history.series(dataset)
    named = measured if arguments.metric is None else _named(measured, arguments.metric)
    chosen = [series for series in named if arguments.qualifier in series.qualifier]
    if named and not chosen:
        raise HistoryError(unknown("qualifier", arguments.qualifier, {each.qualifier: 0 for each in named}))
    if arguments.metric is None:
        return views.metric_names(chosen, arguments.format)
    readings = {series: history.readings(dataset, series, _limit(arguments))[::-1] for series in chosen}
    _note_if_cut(max(map(len, readings.values())), arguments)
    return views.metric(readings, arguments.format, sparklines=is_terminal(sys.stdout))


def _include(arguments: argparse.Namespace) -> str:
    return _chosen("included", _open(arguments).include(*arguments.runs), arguments.runs)


def _exclude(arguments: argparse.Namespace) -> str:
    return _chosen("excluded", _open(arguments).exclude(*arguments.runs), arguments.runs)


def _chosen(verb: str, changed: list[int], asked: list[int]) -> str:
    notes = {run: "" if run in asked else ", which checked the same files" for run in changed}
    return "".join(f"{verb} run {run}{note}\n" for run, note in notes.items())


def _prune(arguments: argparse.Namespace) -> str:
    if arguments.older_than is None and arguments.keep is None:
        raise HistoryError("say what to prune, with --older-than AGE, --keep N or both")
    history = _open(arguments)
    before = None if arguments.older_than is None else datetime.now(UTC) - arguments.older_than
    if not arguments.all:
        _known_dataset(history, arguments.dataset)
    lines = []
    for name, stored, _ in history.datasets():
        if not arguments.all and name != arguments.dataset:
            continue
        if old := history.prune(name, before=before, keep=arguments.keep, dry_run=not arguments.yes):
            lines.append(views.pruned(old, stored, done=arguments.yes))
    if not lines:
        return "nothing to prune\n"
    return "".join(lines) + ("" if arguments.yes else "nothing was deleted; add --yes to go ahead\n")


def _path(arguments: argparse.Namespace) -> Path:
    return Path(arguments.file or Workspace.find().history_path).expanduser()


def _open(arguments: argparse.Namespace) -> History:
    if not (path := _path(arguments)).exists():
        raise HistoryError(f"there is no history at {path}; dqdl check starts one when it is given --dataset NAME")
    return History(path)


def _known_dataset(history: History, name: str) -> str:
    if not history.runs(name, limit=1):
        raise HistoryError(unknown("dataset", name, (dataset.name for dataset in history.datasets())))
    return name


def _named(measured: list[Series], name: str) -> list[Series]:
    """The series of this metric or, failing that, of every metric whose name ends so."""
    exact = [series for series in measured if series.metric == name]
    if found := exact or [each for each in measured if f".{each.metric}".lower().endswith(f".{name}".lower())]:
        return found
    parts = name.count(".") + 1  # a short name is compared with names that are cut as short
    raise HistoryError(unknown("metric", name, {".".join(each.metric.split(".")[-parts:]): 0 for each in measured}))


def _limit(arguments: argparse.Namespace) -> int | None:
    return arguments.limit or (_SHOWN_AS_TEXT if arguments.format == "text" else None)


def _note_if_cut(shown: int, arguments: argparse.Namespace) -> None:
    if arguments.limit is None and shown == _limit(arguments):
        print(f"the newest {counted(shown, 'run')}; --limit N shows more", file=sys.stderr)


def _age(text: str) -> timedelta:
    if not (match := re.fullmatch(r"(\d{1,5}) ?(h|hours?|d|days?|w|weeks?)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not an age such as 36h, 90d or 8w")
    return timedelta(hours=int(match[1]) * _HOURS_IN[match[2][0]])
