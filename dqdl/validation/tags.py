"""The `with name = value` tags of a rule."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dqdl.common.names import nearest
from dqdl.common.times import find_zone
from dqdl.rules.registry import rule_types
from dqdl.rules.signature import Mistake, Signature, TagSpec
from dqdl.syntax.limits import MAX_COUNT
from dqdl.syntax.tree import Rule, Tag
from dqdl.validation.advice import alternatives, first_word, one_of, regex_mistakes


def tag_mistakes(rule: Rule, signature: Signature) -> Iterator[Mistake]:
    specs = {spec.name: spec for spec in signature.tags}
    seen = set()
    for tag in rule.tags:
        if tag.name not in specs:
            yield _unknown(tag, rule, [*specs, *["threshold"] * signature.threshold])
        elif tag.name in seen:
            yield Mistake(tag, f"{tag.name} is given twice")
        else:
            yield from _value(tag, specs[tag.name])
        seen.add(tag.name)


def _unknown(tag: Tag, rule: Rule, known: list[str]) -> Mistake:
    place = first_word(tag, tag.name)
    owners = [name for name, other in rule_types().items() if any(s.name == tag.name for s in other.signature.tags)]
    if owners:
        return Mistake(place, f"{rule.type} does not take {tag.name}", f"it goes with {alternatives(owners)}")
    return Mistake(place, f'unknown tag "{tag.name}"', one_of(tag.name, known) if known else f"{rule.type} takes none")


def _value(tag: Tag, spec: TagSpec) -> Iterator[Mistake]:
    value = tag.value
    if spec.kind == "list":
        if not isinstance(value, tuple):
            yield Mistake(tag, f"{tag.name} takes a list", f'write {tag.name} = ["...", "..."]')
    elif spec.kind == "count":
        if not re.fullmatch(r"[0-9]{1,9}", str(value)) or not 1 <= int(str(value)) <= MAX_COUNT:
            yield Mistake(tag, f"{tag.name} takes a whole number from 1 to {MAX_COUNT:,}")
    elif spec.kind == "flag":
        if str(value).lower() not in ("true", "false"):
            yield Mistake(tag, f'{tag.name} takes "true" or "false"')
    elif not isinstance(value, str):
        yield Mistake(tag, f"{tag.name} takes text in double quotes")
    elif spec.kind == "regex":
        yield from regex_mistakes(tag, value)
    elif spec.kind == "zone":
        yield from _zone(tag, value)
    elif spec.choices and value.lower() not in map(str.lower, spec.choices):
        yield Mistake(tag, f'{tag.name} cannot be "{value}"', one_of(value, spec.choices))


def _zone(tag: Tag, name: str) -> Iterator[Mistake]:
    if find_zone(name) is None:
        from zoneinfo import available_timezones

        guess = nearest(name, sorted(available_timezones()))
        help = f'did you mean "{guess}"?' if guess else 'zones are named like "Europe/Oslo", "UTC" or "+05:30"'
        yield Mistake(tag, f'unknown time zone "{name}"', help)
