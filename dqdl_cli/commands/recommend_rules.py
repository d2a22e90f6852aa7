"""`dqdl recommend-rules`: propose a ruleset from data."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any, get_args

import dqdl
from catalog_adapter.catalog.ruleset_basis import Basis, Reference
from dqdl.sources.databases.sessions import one_snapshot
from dqdl_cli import data, read_flags
from dqdl_cli.terminal import progress_line, wants_colour
from recommender.options import FALSE_ALARMS, LATEST_BATCHES, Period


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", nargs="+", help=f"{data.HELP}; several are batches, oldest first")
    data.add_arguments(parser).add_argument("--save", action="store_true", help="save the rules on the table")

    batches = parser.add_argument_group("batches", "Rules are for one batch, and are better the more batches they see.")
    batches.add_argument("--batch-by", metavar="COLUMN", help="cut one table into batches by this column")
    batches.add_argument(
        "--period", choices=get_args(Period), help="the length of a batch, where that column holds dates (default: day)"
    )
    batches.add_argument(
        "--latest",
        metavar="N",
        type=int,
        default=LATEST_BATCHES,
        help="use only the latest N batches (default: %(default)s)",
    )

    rules = parser.add_argument_group("rules")
    rules.add_argument(
        "--false-alarms",
        metavar="SHARE",
        type=_share,
        default=FALSE_ALARMS,
        help="how often the ruleset may fail a clean batch: 0.2 is stricter, 0.005 looser (default: %(default)s)",
    )
    rules.add_argument("--freshness", action="store_true", help="add a rule on the age of the newest rows")
    rules.add_argument("--dynamic", action="store_true", help="let volume and means follow the history of runs")
    rules.add_argument(
        "--update",
        metavar="FILE",
        type=Path,
        help="take DATA as good: loosen the rules of FILE that it breaks, add rules for new columns, and show the diff",
    )
    read_flags.add_reference_arguments(parser)

    output = parser.add_argument_group("output")
    output.add_argument("-o", "--output", metavar="FILE", type=Path, help="write the ruleset here, not to the screen")
    output.add_argument("--force", action="store_true", help="replace FILE, or the saved rules, even if they differ")
    output.add_argument("--html", metavar="FILE", type=Path, help="write the profile and the rules as a web page")
    output.add_argument(
        "--values",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="show data values in the page and in findings; the ruleset holds those that its rules need",
    )
    data.add_engine_arguments(parser)
    read_flags.add_arguments(parser, types=True)


@one_snapshot()
def run(arguments: argparse.Namespace) -> int:
    return _update(arguments) if arguments.update else _recommend(arguments)


def _update(arguments: argparse.Namespace) -> int:
    import recommender
    from dqdl.common.numbers import counted
    from dqdl.storage.destinations import require_destination
    from dqdl.validation import read_text
    from reports import files

    if arguments.html or arguments.freshness or arguments.dynamic:
        raise dqdl.UsageError("--update does not go with --html, --freshness or --dynamic")
    path, named = arguments.update, data.Data(arguments)
    save = named.saver(arguments.data, replace=arguments.force) if arguments.save else None
    with path.open("rb") as stream:
        before = read_text(stream, str(path))
    basis = Basis.of(before)
    if arguments.batch_by or arguments.data[1:]:
        basis = Basis(arguments.batch_by, arguments.period, basis.references)
    with progress_line() as progress:
        tables = list(map(named.read, arguments.data))
        references = named.with_named_tables(named.references(basis.locations), before)
        require_destination(arguments.output or path, [place for each in tables for place in each.places])
        progress("updating", 0)
        cutting: dict[str, Any] = {"batch_by": basis.batch_by, "period": basis.period, "latest": arguments.latest}
        update = recommender.update(before, tables, references=references, source=str(path), **cutting)
    if arguments.output:
        files.write_text(arguments.output, update.text, force=arguments.force)
    elif update.text != before:
        files.write_page(path, update.text)
    sys.stdout.write(update.diff(str(path)))
    summary = f"{counted(update.loosened, 'rule')} loosened and {update.added:,} added in {arguments.output or path}"
    summary += (
        f", saved on {save(_with_references(Basis.of(before), arguments, named).heading(update.text))}" if save else ""
    )
    print(*(f"still failing, {why}" for why in update.stuck), summary, sep="\n", file=sys.stderr)
    return int(bool(update.stuck))


def _with_references(basis: Basis, arguments: argparse.Namespace, named: data.Data) -> Basis:
    """Return the basis with where each `--ref` is. Only saved rules get that, since a file may be shared."""
    references = dict(basis.references)
    for alias, location in data.reference_locations(arguments).items():
        if name := named.lasting(location):
            references[alias] = Reference(name, dict(location.options))
        else:
            print(f"--ref {alias} holds a secret and was not saved; give it to each check", file=sys.stderr)
    return Basis(basis.batch_by, basis.period, references)


def _recommend(arguments: argparse.Namespace) -> int:
    import recommender
    import reports
    from dqdl.common.numbers import counted
    from dqdl.storage.destinations import require_destination
    from reports import files
    from reports.profile_terminal import ProfileTerminal

    named = data.Data(arguments)
    save = named.saver(arguments.data, replace=arguments.force) if arguments.save else None
    with progress_line() as progress:
        tables, references = list(map(named.read, arguments.data)), named.references()
        read = [place for table in (*tables, *references.values()) for place in table.places]
        if arguments.output:
            require_destination(arguments.output, read)
        if arguments.html:
            files.require_destination(arguments.html, filter(None, [arguments.output, *read]))
        progress("recommending", 0)
        recommendation = recommender.propose(
            tables,
            batch_by=arguments.batch_by,
            period=arguments.period,
            latest=arguments.latest,
            references=references,
            neighbours=named.neighbours(arguments.data[-1], recommender.may_refer),
            false_alarms=arguments.false_alarms,
            freshness=arguments.freshness,
            dynamic=arguments.dynamic,
        )
    basis = Basis(arguments.batch_by, recommendation.period)
    text = basis.heading(recommendation.text)
    if arguments.output:
        files.write_text(arguments.output, text, force=arguments.force)
    else:
        sys.stdout.write(text)
        sys.stdout.flush()
    profile = recommendation.profile
    if arguments.html:
        page = reports.profile_page(profile, recommendation=recommendation, values=arguments.values)
        files.write_page(arguments.html, page)
    terminal = ProfileTerminal(wants_colour(sys.stderr), arguments.values)
    summary = f"{counted(len(recommendation.proposals), 'rule')} for {counted(len(profile.columns), 'column')}"
    written = f", written to {arguments.output}" if arguments.output else ""
    written += f", saved on {save(_with_references(basis, arguments, named).heading(text))}" if save else ""
    print(*terminal.findings(profile), *terminal.notes(profile), summary + written, sep="\n", file=sys.stderr)
    return 0


def _share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share such as 0.05 or 5%") from None
