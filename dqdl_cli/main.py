"""The entry point: picks the command, and turns errors into messages and an exit status."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from keyword import iskeyword
from typing import NoReturn

from dqdl.common.version import VERSION
from dqdl.errors import DqdlError
from dqdl_cli.packages import prefer_our_packages
from dqdl_cli.parser import COULD_NOT_RUN, Parser

_BY_PURPOSE = {
    "start": {
        "init": "write a small working project: data, rules, a job and a workflow",
        "console": "browse tables, write rules, build jobs and clear incidents in a browser",
    },
    "check data": {
        "check": "run a ruleset on data",
        "profile": "describe each column of a table",
        "history": "list, show, exclude and prune past runs",
        "report": "write a static site over the past runs of checks, jobs and workflows",
    },
    "write rules": {
        "recommend-rules": "propose a ruleset from data",
        "lint": "find mistakes in rulesets, and what Glue would refuse or read differently",
        "fmt": "lay rulesets out in the standard way",
        "lsp": "serve diagnostics, completion, hover and formatting of rulesets to an editor",
    },
    "find tables": {
        "catalog": "crawl for tables, and look at, define and edit them",
        "query": "run Spark SQL over the catalog's tables",
    },
    "load data": {
        "job": "run a job that gates its data on quality, and look at its runs",
        "workflow": "run crawls, checks and jobs in their order, and resume a run that failed",
        "scheduler": "start workflows on their schedules and when files arrive",
    },
    "work with other tools": {
        "glue-script": "run a Glue Studio script as it is, on local Spark",
        "import": "make rulesets of dbt tests or an ODCS contract",
        "export": "write a table's schema and rules as an ODCS contract",
        "completion": "print the code that makes a shell complete commands and flags",
    },
}
COMMANDS = {name: summary for group in _BY_PURPOSE.values() for name, summary in group.items()}
_RECORDED = ("check", "job", "workflow", "scheduler")  # what they store and send has flags, whoever started them
_EXIT_STATUS = "exit status: 0 all is well, 1 the data or ruleset did not pass, 2 the command could not run"


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        print(f"dqdl {VERSION}")
        parser.exit()


class _MainParser(Parser):
    def format_help(self) -> str:
        """argparse cannot group subcommands."""
        lines = ["usage: dqdl COMMAND ...", "", str(self.description)]
        for purpose, commands in _BY_PURPOSE.items():
            lines += ["", f"{purpose}:", *(f"  {name:<17}{summary}" for name, summary in commands.items())]
        flags = "dqdl COMMAND --help lists a command's flags, and dqdl --version prints the version."
        return "\n".join([*lines, "", flags, _EXIT_STATUS, ""])


def build_parser(wanted: Sequence[str]) -> argparse.ArgumentParser:
    """Return the parser. Only the `wanted` commands are imported and get their arguments."""
    description = "Run AWS Glue Data Quality rules (DQDL) on your own machine. To try it: dqdl init FOLDER"
    parser = _MainParser(prog="dqdl", description=description)
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, parser_class=Parser)
    is_chosen = len(wanted) == 1 and wanted[0] in COMMANDS
    for name, summary in {wanted[0]: COMMANDS[wanted[0]]}.items() if is_chosen else COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, epilog=_EXIT_STATUS)
        if name in wanted:
            module = importlib.import_module(f"dqdl_cli.commands.{name.replace('-', '_')}{'_' * iskeyword(name)}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    prefer_our_packages()
    if "_ARGCOMPLETE" in os.environ:  # the shell asks; this prints the choices and exits
        from dqdl_cli.completers import complete

        complete(build_parser(os.environ["COMP_LINE"].split()))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    values = True
    try:
        parsed = build_parser(words[:1]).parse_args(words or ["--help"])
        values = getattr(parsed, "values", None) is not False and not getattr(parsed, "no_values", False)
        status = _run(parsed, is_recorded=words[0] in _RECORDED)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return COULD_NOT_RUN
    except (DqdlError, OSError) as error:
        print(_describe(error, values=values), file=sys.stderr)
        return COULD_NOT_RUN
    except SystemExit:
        raise
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # each library that is written in Rust has its own class
            print("error: a library broke down on this data, which may be damaged", file=sys.stderr)
            return COULD_NOT_RUN
        # Python's own status for a crash is 1, which would read as a verdict on the data.
        shown = error if values else RuntimeError(f"{type(error).__name__}, whose message may hold data values")
        shown.add_note("error: this is a fault in dqdl, not in your data or rules; please report it")
        sys.excepthook(type(shown), shown.with_traceback(error.__traceback__), error.__traceback__)
        return COULD_NOT_RUN
    return status


def _run(parsed: argparse.Namespace, *, is_recorded: bool) -> int:
    from dqdl.common.options import as_flag, spelled
    from dqdl_cli.terminal import for_the_reader

    with spelled(as_flag, arguments=True) if is_recorded else for_the_reader():
        status: int = parsed.run_command(parsed)
    return status


def _describe(error: DqdlError | OSError, *, values: bool) -> str:
    from dqdl.common.display import printable

    if diagnostics := getattr(error, "diagnostics", ()):  # of a ruleset, a job or a workflow
        from dqdl.diagnostics import render
        from dqdl_cli.terminal import wants_colour

        return render(diagnostics, wants_colour(sys.stderr))
    if isinstance(error, OSError) and error.filename:
        return f"error: {printable(str(error.filename))}: {error.strerror}"
    message = error.in_full if values and isinstance(error, DqdlError) else str(error)
    if mentions := getattr(next(iter(error.args), None), "mentions", ()):
        from catalog_adapter.runtime.advice import respelled
        from dqdl_cli.terminal import for_the_reader

        with for_the_reader():
            message = respelled(message, mentions)
    return "error: " + "\n".join(map(printable, message.splitlines()))
