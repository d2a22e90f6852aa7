"""Write docs/commands.md from the parsers: `python docs/write_command_reference.py`."""

import argparse
import re
from collections.abc import Iterator, Sequence
from itertools import starmap
from pathlib import Path

from dqdl_cli.main import COMMANDS, build_parser

PAGE = Path(__file__).with_name("commands.md")
SHARED_GROUPS = ("reading the data", "reference tables")
INTRODUCTION = """\
# Commands

Generated from the commands' own `--help` by `python docs/write_command_reference.py`. A flag that is listed under a
command goes with its actions too.

| Exit status | Meaning |
|---|---|
| 0 | All is well. That includes a failed rule that only warns, and a job that quarantined rows and loaded the rest |
| 1 | The data or the ruleset did not pass, or a gate halted |
| 2 | The command could not run |

Results go to standard output. Errors and notes go to standard error, as does progress, on a terminal, once a run has
lasted a second. Colour respects `NO_COLOR`. What is kept between runs is in [the workspace](limits.md#stored-formats).
"""


def parsers(parser: argparse.ArgumentParser) -> Iterator[tuple[argparse.ArgumentParser, argparse.ArgumentParser]]:
    """Each command, followed by its actions, and each with its parent."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield child, parser
                yield from parsers(child)


def arguments(actions: Sequence[argparse.Action]) -> list[argparse.Action]:
    return [each for each in actions if not isinstance(each, argparse._HelpAction | argparse._SubParsersAction)]


def spelling(action: argparse.Action) -> str:
    value = "" if action.nargs == 0 else str(action.metavar or "|".join(action.choices or ()))
    if action.option_strings:
        return f"{', '.join(action.option_strings)} {value}".strip()
    return {"?": f"[{value}]", "+": f"{value}..."}.get(str(action.nargs), value)


def markdown(text: str) -> str:
    return re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"`\g<0>`", re.sub(r"[*$<]", r"\\\g<0>", text))


def sentence(text: str) -> str:
    return markdown(text[0].upper() + text[1:])


def table(actions: Sequence[argparse.Action]) -> str:
    rows = [(f"`{spelling(each)}`", markdown(str(each.help) % vars(each))) for each in actions]
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in rows]
    return "\n".join(["| Argument | Meaning |", "|---|---|", *(f"| {line} |" for line in lines)]) if rows else ""


def entry(parser: argparse.ArgumentParser, parent: argparse.ArgumentParser) -> str:
    shared = [group for group in parser._action_groups if group.title in SHARED_GROUPS]
    own = [each for each in arguments(parser._actions) if not any(each in group._group_actions for group in shared)]
    own = [each for each in own if not set(each.option_strings) & set(parent._option_string_actions)]
    links = " and ".join(f"[{group.title}](#{str(group.title).replace(' ', '-')})" for group in shared)
    summary = f"{sentence(str(parser.description))}." + (f" It also takes the flags for {links}." if links else "")
    heading = f"{'#' * len(parser.prog.split())} {parser.prog}"
    return "\n\n".join(filter(None, [heading, summary, table(sorted(own, key=lambda each: bool(each.option_strings)))]))


def reference() -> str:
    found = list(parsers(build_parser(list(COMMANDS))))
    groups = {group.title: group for parser, _ in found for group in parser._action_groups}
    shared = [
        "\n\n".join(filter(None, [f"## {sentence(title)}", group.description, table(group._group_actions)]))
        for title in SHARED_GROUPS
        for group in [groups[title]]
    ]
    return INTRODUCTION + "\n" + "\n\n".join([*starmap(entry, found), *shared]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
