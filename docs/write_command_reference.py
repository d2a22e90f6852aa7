"""Write docs/reference/commands.md from the parsers: `python docs/write_command_reference.py`."""

import argparse
import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dqdl_cli.main import COMMANDS, build_parser

PAGE = Path(__file__).parent / "reference/commands.md"
WIDTH = 120
# The parsers' groups of flags that are listed once, and their titles on the page.
SHARED_GROUPS = {"reading the data": "reading flags"}
INTRODUCTION = """\
# Commands

`DATA` is a file, folder, glob or URI, or a catalog table as `DATABASE.TABLE`. For a flag that is only named here, see
`--help` or [the guides](../../README.md#manual). `python docs/write_command_reference.py` writes this page.

The exit status is 0 if all is well, even if a rule warned or a job quarantined rows. It is 1 if the data or the ruleset
did not pass or a gate halted, and 2 if the command could not run. Results go to standard output. Errors and notes go to
standard error, and on a terminal so does progress, once a run has lasted a second. Colour respects `NO_COLOR`."""


class Argument(NamedTuple):
    """Two parsers share an argument if they spell it and explain it alike."""

    name: str  # a flag's long form; empty for a positional argument
    spelling: str
    meaning: str


def parsers(parser: argparse.ArgumentParser) -> Iterator[tuple[argparse.ArgumentParser, str]]:
    """Yield each command, followed by its actions, each with the summary that its parent's help gives it."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            summaries = {each.dest: str(each.help) for each in action._choices_actions}
            for child in dict.fromkeys(action.choices.values()):
                name, *aliases = [name for name, each in action.choices.items() if each is child]
                also = "".join(f"; also called `{alias}`" for alias in aliases)
                yield child, (child.description or summaries[name]) + also
                yield from parsers(child)


def arguments(actions: Sequence[argparse.Action]) -> list[argparse.Action]:
    return [each for each in actions if not isinstance(each, argparse._HelpAction | argparse._SubParsersAction)]


def describe(action: argparse.Action) -> Argument:
    value = "" if action.nargs == 0 else str(action.metavar or "|".join(action.choices or ()))
    meaning = markdown(str(action.help) % vars(action))
    if not action.option_strings:
        return Argument("", {"?": f"[{value}]", "+": f"{value}..."}.get(str(action.nargs), value), meaning)
    name = next(each for each in action.option_strings if each.startswith("--"))
    return Argument(name, f"{', '.join(action.option_strings)} {value}".strip(), meaning)


def own_arguments(parser: argparse.ArgumentParser) -> list[Argument]:
    """Return the parser's arguments, without those of the shared groups."""
    grouped = [each for group in parser._action_groups if group.title in SHARED_GROUPS for each in group._group_actions]
    return [describe(each) for each in arguments(parser._actions) if each not in grouped]


def markdown(text: str) -> str:
    return re.sub(r"(?<![\w-])--[a-z][a-z0-9-]*", r"`\g<0>`", re.sub(r"[*$<]", r"\\\g<0>", text))


def sentence(text: str) -> str:
    return markdown(text[0].upper() + text[1:])


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) if lines[1:] else ""


def flag_table(flags: Iterable[Argument]) -> str:
    return table(["Flag", "Meaning"], [(f"`{each.spelling}`", each.meaning) for each in flags])


def usage(parser: argparse.ArgumentParser) -> str:
    return " ".join([parser.prog, *(each.spelling for each in own_arguments(parser) if not each.name)])


def flag_list(parser: argparse.ArgumentParser, flags: Iterable[Argument], shared: Collection[Argument]) -> str:
    """List the flags and the parser's shared groups. A shared flag needs only its name, as its own row has the rest."""
    names = [f"`{each.name if each in shared else each.spelling}`" for each in flags]
    titles = [SHARED_GROUPS[str(group.title)] for group in parser._action_groups if group.title in SHARED_GROUPS]
    return ", ".join([*names, *(f"[{title}](#{title.replace(' ', '-')})" for title in titles)])


def flags_of(parser: argparse.ArgumentParser) -> list[Argument]:
    return [each for each in own_arguments(parser) if each.name]


def check_section(check: argparse.ArgumentParser, shared: Collection[Argument]) -> list[str]:
    also = flag_list(check, [each for each in flags_of(check) if each in shared], shared)
    text = f"`{usage(check)}` runs a ruleset on data. Besides the flags below, it takes {also}."
    own = flag_table(each for each in flags_of(check) if each not in shared)
    return ["## dqdl check", textwrap.fill(text, WIDTH, break_on_hyphens=False), own]


def command_table(commands: Iterable[tuple[argparse.ArgumentParser, str]], shared: Collection[Argument]) -> str:
    """Give a row to each command that can be run, which leaves out those that only hold further actions."""
    rows = [
        (f"`{usage(command)}`", sentence(summary), flag_list(command, flags_of(command), shared))
        for command, summary in commands
        if not any(parsers(command))
    ]
    return table(["Command", "What it does", "Flags"], rows)


def shared_flags(found: Sequence[argparse.ArgumentParser]) -> list[Argument]:
    """Return the flags that are taken in three places or more, and by more than one command."""
    takers: dict[Argument, list[str]] = {}
    for parser in found:
        for flag in own_arguments(parser):
            takers.setdefault(flag, []).append(parser.prog.split()[1])
    common = [flag for flag, commands in takers.items() if flag.name and len(commands) > 2 and len(set(commands)) > 1]
    # One name must have one shared meaning, so a rarer meaning stays with its commands.
    return sorted({flag.name: flag for flag in sorted(common, key=lambda flag: len(takers[flag]))}.values())


def reference() -> str:
    summaries = dict(parsers(build_parser(list(COMMANDS))))
    found = list(summaries)
    shared = shared_flags(found)
    (check,) = [parser for parser in found if parser.prog == "dqdl check"]
    others = command_table((each for each in summaries.items() if each[0] is not check), shared)
    parts = [INTRODUCTION, *check_section(check, shared), "## Other commands", others]
    parts += ["## Shared flags", flag_table(shared)]
    groups = {group.title: group for parser in found for group in parser._action_groups}
    for key, title in SHARED_GROUPS.items():
        group = groups[key]
        parts += [
            f"### {sentence(title)}",
            group.description or "",
            flag_table(map(describe, group._group_actions)),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
