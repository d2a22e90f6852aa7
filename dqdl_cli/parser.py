"""An argument parser whose complaints are as short as the other errors, and name the nearest command or flag."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import Any, NoReturn

from dqdl.common.names import nearest

COULD_NOT_RUN = 2


class _ShortUsage(argparse.HelpFormatter):
    """Optional flags are listed below the usage line, and would fill a screen if they were spelled out in it too."""

    def add_usage(
        self, usage: str | None, actions: Iterable[argparse.Action], groups: object, prefix: str | None = None
    ) -> None:
        given = list(actions)
        needed = [each for each in given if each.required or not each.option_strings]
        others = [argparse.Action(["FLAGS"], "flags", nargs=0)] if needed != given else []
        super().add_usage(usage, [*needed, *others], (), prefix)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        settings.update(allow_abbrev=False, formatter_class=_ShortUsage)
        super().__init__(**settings)

    def error(self, message: str) -> NoReturn:
        from dqdl.common.display import printable

        for action in self._actions:
            if isinstance(action, argparse._SubParsersAction) and message.endswith(f"required: {action.metavar}"):
                message = f"give one of {', '.join(action.choices)}"
        self.exit(COULD_NOT_RUN, f"error: {printable(message)}\nhelp: see {self.prog} --help\n")

    def parse_known_args(self, args: Iterable[str] | None = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """Words left over are refused here, where the subcommand that they were meant for is known.

        A command that has a default for `passed_on` gets them there.
        """
        parsed, rest = super().parse_known_args(args, namespace)
        if self.get_default("passed_on") is not None:
            parsed.passed_on = rest
            return parsed, []
        if flags := [word.partition("=")[0] for word in rest if word.startswith("-")]:
            self.error(f"there is no flag {flags[0]}{_guess(flags[0], self._option_string_actions)}")
        if rest:  # not shown, as one may be a URI with a password
            self.error(f"too many arguments; quote a glob or text with spaces. It takes {self._operands()}")
        return parsed, rest

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            choices = list(map(str, action.choices))
            advice = _guess(str(value), choices) or f"; choose from {', '.join(choices)}"
            raise argparse.ArgumentError(action, f"there is no {value!r}{advice}")

    def _operands(self) -> str:
        names = [str(each.metavar or each.dest.upper()) for each in self._actions if not each.option_strings]
        return " ".join([*names, "and flags"]) if names else "only flags"


def _guess(word: str, known: Iterable[str]) -> str:
    return f"; did you mean {guess}?" if (guess := nearest(word, known)) else ""
