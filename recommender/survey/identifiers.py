"""Tells the columns whose values may point to a person or a record, and so must stay out of a file that is shared."""

from __future__ import annotations

import re

from recommender.records import ColumnRole
from recommender.survey import names
from recommender.survey.kinds import MOST_CATEGORIES
from recommender.survey.parsed_values import ParsedValues
from recommender.survey.vocabulary import starts_with_a_word

# An e-mail address or handle, a URL, an IP address, a long number such as a phone's, a hash, or a home folder.
_CONTACT = re.compile(r"@\w|://|\d+\.\d+\.\d+\.\d+|(\d[ ()./-]{0,2}){7}|[0-9a-fA-F-]{16}|[/\\](home|Users)[/\\]")
_STREET = re.compile(r"\d+[A-Za-z]?,? [A-Z][a-z]+\.? [A-Z]")
_INITIALS = re.compile(r"([A-Z]\. ?){1,3}[A-Z]\.?")
_LOGIN = re.compile(r"([A-Za-z][a-z._]{2,})\d{0,4}")
_NAME_BREAK = re.compile(r",? ")
_SMALL_AFTER_HYPHEN = re.compile(r"[A-Z].*-[a-z]")
_TWO_SYLLABLES = re.compile(r"(?i)\b[^\Waeiouy]*[aeiouy]+[^\Waeiouy]*-[^\Waeiouy]*[aeiouy]+[^\Waeiouy]*(?![\w-])")
_PARTICLES = frozenset(("de", "del", "der", "da", "di", "la", "le", "van", "von", "bin", "al"))
# Common in many countries, and seldom anything else: not May, Mark, Georgia or Jordan.
_GIVEN_NAMES = frozenset(
    re.findall(
        r"\w+",
        """
        aaron adam ahmed aisha alex alice amanda amy ana andrea andrew anna anne anthony barbara ben bob brian carlos
        carol charles chris christopher daniel dave david deborah diego dmitri edward elena elizabeth emily emma eric
        eva fatima francesco george giulia hannah hans helen henry hiroshi ibrahim isabella ivan jacob james jan jane
        jason jean jennifer jessica joe john jorge jose josé joseph joshua juan julia julie karen kate kevin laura liam
        linda lisa lucas lucy luis marco margaret maria marie mary matthew melissa mia michael michelle mike mohamed
        mohammed muhammad nancy nicole noah olga oliver olivia omar patricia patrick paul pedro peter pierre priya
        rachel rahul raj rebecca richard robert ryan sam samuel sandra sara sarah sophia sophie stephanie stephen
        steve steven susan thomas tom wei william yuki
        """,
    )
)
_KNOWN_SHARE = 0.2
_EVERYDAY_SHARE = 0.4


def is_identifying(column: ParsedValues, kind: ColumnRole) -> bool:
    if kind in (ColumnRole.KEY, ColumnRole.RISING_ID, ColumnRole.TEXT) or names.suggests_person(column.name):
        return True
    if kind is ColumnRole.TIME or not column.counts:
        return False
    if kind is ColumnRole.CODE and len(column.counts) > MOST_CATEGORIES:
        return True
    if not column.is_text:
        is_long = kind is not ColumnRole.MEASURE and len(column.ordered) > 0 and column.quantile(1) >= 1e6
        return is_long or _names_people_by_id(column)
    if _names_people_by_id(column) or column.share_of_texts(lambda text: _CONTACT.search(text) or _STREET.match(text)):
        return True
    is_named = column.share_of_texts(_has_given_name) >= _KNOWN_SHARE or column.share_of_texts(_is_full_name) > 0
    return is_named or _could_be_names(column)


def _is_full_name(text: str) -> bool:
    """Whether the text is a person's full name. One is enough, as among queues that are mostly teams'."""
    given, *rest = text.split() or [""]
    return len(rest) == 1 and given.casefold() in _GIVEN_NAMES and rest[0].istitle()


def _has_given_name(text: str) -> bool:
    return not _GIVEN_NAMES.isdisjoint(_NAME_BREAK.split(text.strip().casefold()))


def _could_be_names(column: ParsedValues) -> bool:
    """Whether the values may be names. Words are taken for names unless they or the column's name say otherwise."""
    if names.suggests_sort(column.name) or column.share_of_texts(starts_with_a_word) > _EVERYDAY_SHARE:
        return False
    return column.share_of_texts(_is_like_a_name) >= 0.5 or _are_logins(column)


def _are_logins(column: ParsedValues) -> bool:
    """Whether the values are logins, such as aquill7 and user12. Numbered things, such as zone1, share a stem."""
    stems = [match[1] for text in column.real_texts if (match := _LOGIN.fullmatch(text))]
    if 2 * len(stems) < len(column.real_texts) or not column.share_of_texts(lambda text: text[-1].isdigit()):
        return False
    return 2 * len(set(stems)) > len(stems) + 1 or any(map(names.suggests_person, stems))


def _names_people_by_id(column: ParsedValues) -> bool:
    owner = re.sub(r"(?i)[_ ]?(id|no|number|key|code)$", "", column.name)
    return owner != column.name and names.suggests_person(owner)


def _is_like_a_name(text: str) -> bool:
    """Whether the text looks like a name. A few letters of one case are an abbreviation, unless dotted as initials."""
    if _INITIALS.fullmatch(text):
        return True
    if _SMALL_AFTER_HYPHEN.match(text) and not _TWO_SYLLABLES.search(text):  # Craft-repair, but not Min-jun
        return False
    parts = [part for part in _NAME_BREAK.split(text.strip()) if part not in _PARTICLES]
    is_short = text.isascii() and len(text) < (3 if text.istitle() else 5)
    return not is_short and 1 <= len(parts) <= 4 and all(re.sub("[-'’.]", "", part).isalpha() for part in parts)
