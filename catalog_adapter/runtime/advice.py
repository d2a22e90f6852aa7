"""What a message advises. It is stored as data beside the text, since another interface may come to show it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Literal, Self, cast

from dqdl.common.immutables import frozen
from dqdl.common.options import Argument

Remedy = Literal["replace", "reload", "ignore", "overwrite", "reset", "skip"]
"""A way on from a refusal: a choice of `on_change`, `confirm_overwrite`, or a move of the bookmarks."""

_REMEDIES: dict[str, Remedy] = {"confirm_overwrite": "overwrite", "reset": "reset", "skip": "skip"}


@frozen
class Action(Argument):
    """An argument of a run, or a command, that a message names."""

    value: object = True
    command: str = ""  # as it is typed, if it is no argument
    is_later: bool = False  # the reader has something else to do first

    def __str__(self) -> str:
        spelling = super().__str__()
        return self.command if self.command and self.command in spelling else spelling  # a command has no keyword

    @property
    def flag(self) -> str:
        return self.command or super().flag

    @property
    def later(self) -> Action:
        return replace(self, is_later=True)

    @property
    def remedy(self) -> Remedy | None:
        return cast("Remedy", self.value) if self.name == "on_change" else _REMEDIES.get(self.name)


REPLACE, RELOAD, IGNORE = (Action("on_change", choice) for choice in ("replace", "reload", "ignore"))
CONFIRM_OVERWRITE = Action("confirm_overwrite")
RESET, SKIP = (Action(name, command=f"`dqdl job {name} FILE`") for name in ("reset", "skip"))
JOIN = Action("join", command="`dqdl job deliveries FILE --join LATE --into EARLIER`")
EXPORT = Action("export", command="`dqdl job quarantine export`")


@frozen
class Mention:
    """The place in a message where an action is named."""

    action: Action
    start: int
    text: str


class Message(str):
    """Text that knows where it names actions. A plain string that is made of it has only the text."""

    mentions: list[Mention]

    @classmethod
    def of(cls, *parts: str | Action) -> Self:
        text, mentions = "", list[Mention]()
        for part in parts:
            words = str(part)
            own = [Mention(part, 0, words)] if isinstance(part, Action) else mentions_in(part)
            mentions += [replace(each, start=len(text) + each.start) for each in own]
            text += words
        message = cls(text)
        message.mentions = mentions
        return message

    @property
    def remedies(self) -> list[Remedy]:
        """Those that can be taken at once."""
        actions = (each.action for each in self.mentions if not each.action.is_later)
        return list(dict.fromkeys(each.remedy for each in actions if each.remedy))

    def edited(self, edit: Callable[[str], str]) -> Message:
        """Return it with the text around its actions changed."""
        return Message.of(*(each if isinstance(each, Action) else edit(each) for each in _parts(self, self.mentions)))


def mentions_in(text: str) -> list[Mention]:
    return text.mentions if isinstance(text, Message) else []


def respelled(text: str, mentions: Iterable[Mention]) -> str:
    """Return a stored message with its actions as the interface in use spells them."""
    return "".join(map(str, _parts(text, mentions)))


def _parts(text: str, mentions: Iterable[Mention]) -> Iterator[str | Action]:
    end = 0
    for each in mentions:
        if text.startswith(each.text, each.start):  # or the text has since been cut, or replaced by another
            yield from (text[end : each.start], each.action)
            end = each.start + len(each.text)
    yield text[end:]
