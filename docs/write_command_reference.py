"""Write docs/reference/commands.md from the parsers: `python docs/write_command_reference.py`."""

import argparse
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dqdl_cli.main import COMMANDS, build_parser

PAGE = Path(__file__).parent / "reference/commands.md"
# The parsers' groups of flags that are listed once, and their titles on the page.
SHARED_GROUPS = {"reading the data": "reading flags", "reference tables": "reference flags"}
LONG = 15  # rows, from which a command has a section to itself
DATA = "a file, folder, glob or URI, or a table of the catalog as DATABASE.TABLE"
INTRODUCTION = f"""\
# Commands

Each command is followed by its own arguments. Those that it also takes are explained under an earlier action of the
same command, or under [shared flags](#shared-flags). `python docs/write_command_reference.py` generates this page.
`DATA` is {DATA}.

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


def shared_names(parser: argparse.ArgumentParser, shared: Collection[Argument]) -> str:
    """Name the flags that the parser takes and that another row explains."""
    flags = [f"`{each.name}`" for each in own_arguments(parser) if each in shared]
    titles = [SHARED_GROUPS[str(group.title)] for group in parser._action_groups if group.title in SHARED_GROUPS]
    return ", ".join([*flags, *(f"[{title}](#{title.replace(' ', '-')})" for title in titles)])


def actions_of(command: argparse.ArgumentParser) -> list[tuple[argparse.ArgumentParser, str]]:
    """Return the actions that can be run, which leaves out those that only hold further actions."""
    return [(action, summary) for action, summary in parsers(command) if not any(parsers(action))]


def rows(command: argparse.ArgumentParser, shared: Collection[Argument]) -> Iterator[tuple[str, str, str]]:
    """Yield a row for the command or each of its actions, with its arguments below it. Each has only one row."""
    actions = actions_of(command) or [(command, str(command.description))]
    explained: set[Argument] = set()
    for action, summary in actions:
        own = own_arguments(action)
        usage = " ".join([action.prog, *(each.spelling for each in own if not each.name)])
        yield f"**`{usage}`**", sentence(summary), shared_names(action, {*shared, *explained})
        for each in own:
            says_more = each.name or re.search("[,;(]", each.meaning.replace(DATA, ""))  # than its name does
            if says_more and each not in shared and each not in explained:
                explained.add(each)
                yield f"`{each.spelling}`", each.meaning, ""


def sections(commands: Sequence[argparse.ArgumentParser], shared: Collection[Argument]) -> Iterator[str]:
    listed = {command.prog: list(rows(command, shared)) for command in commands}
    long = {name: own for name, own in listed.items() if len(own) >= LONG}
    others = [row for name, own in listed.items() if name not in long for row in own]
    for title, own in {**long, "Other commands": others}.items():
        yield f"## {title}\n\n{table(['Command or argument', 'Meaning', 'Also takes'], own)}"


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
    found = [parser for parser, _ in parsers(build_parser(list(COMMANDS)))]
    commands = [parser for parser in found if len(parser.prog.split()) == 2]
    shared = shared_flags(found)
    parts = [INTRODUCTION, *sections(commands, shared), "## Shared flags", flag_table(shared)]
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
