"""Grok patterns, expanded into regular expressions."""

from __future__ import annotations

from functools import lru_cache

import regex

from dqdl.common.immutables import frozen
from dqdl.common.names import unknown
from dqdl.errors import SourceError

MAX_EXPANDED_CHARACTERS = 200_000  # with each counted repeat written out, as the regex package does
MAX_LITERAL = 1000  # the package takes time with the cube of a run of plain characters, and no timeout covers it

_TYPES = ("string", "boolean", "byte", "short", "int", "long", "float", "double")
# An escaped character is passed over, so that `\(?<` opens no group.
_TOKEN = regex.compile(
    r"\\.|%\{(?P<pattern>\w+)(?::(?P<field>[^:}]+))?(?::(?P<type>\w+))?\}|\(\?P?<(?P<group>[^\W\d][^>]*)>"
)
_PART = regex.compile(
    r"(?P<literal>(?:\\[^\w\n]|[^\\\[(){|?*+.])+)|\{\s*(?P<count>[0-9]+)\s*(?:,[\s0-9]*)?\}"
    r"|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*+\]?|\\?.",
    regex.DOTALL,
)

# In the form of a user's own patterns: a name, a space, and a regular expression that may use other names.
_BUILT_IN = r"""
WORD \b\w+\b
NOTSPACE \S+
SPACE \s*
DATA .*?
GREEDYDATA .*
QUOTEDSTRING "(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'
QS %{QUOTEDSTRING}
UUID [[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}
LOGLEVEL \b(?i:trace|debug|info(?:rmation)?|notice|warn(?:ing)?|err(?:or)?|crit(?:ical)?|alert|severe|fatal|emerg(?:ency)?)\b

INT [-+]?[0-9]+
NONNEGINT \b[0-9]+\b
POSINT \b[1-9][0-9]*\b
BASE10NUM (?<![0-9.])[-+]?(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)
NUMBER %{BASE10NUM}
BASE16NUM [-+]?(?:0[xX])?[[:xdigit:]]+

USERNAME [\w.-]+
USER %{USERNAME}
EMAILADDRESS [\w.%+'=-]+@%{HOSTNAME}
MAC [[:xdigit:]]{2}(?:[:-][[:xdigit:]]{2}){5}|[[:xdigit:]]{4}(?:\.[[:xdigit:]]{4}){2}
OCTET 25[0-5]|2[0-4][0-9]|[01]?[0-9]?[0-9]
IPV4 (?<![0-9])%{OCTET}(?:\.%{OCTET}){3}(?![0-9])
HEXTET [[:xdigit:]]{1,4}
IPV6 (?:(?:%{HEXTET}:){7}%{HEXTET}|(?:%{HEXTET}(?::%{HEXTET}){0,6})?::(?:(?:%{HEXTET}:){0,6}(?:%{IPV4}|%{HEXTET}))?)(?:%\w+)?
IP %{IPV6}|%{IPV4}
HOSTNAME \b[[:alnum:]][\w-]*+(?:\.[[:alnum:]][\w-]*+)*\.?
HOST %{HOSTNAME}
IPORHOST %{IP}|%{HOSTNAME}
HOSTPORT %{IPORHOST}:%{POSINT}

UNIXPATH (?:/[^/\s"'<>|]*+)+
WINPATH (?:[A-Za-z]:|\\)(?:\\[^\\\s"<>|?*]*+)+
PATH %{UNIXPATH}|%{WINPATH}
URIPROTO [A-Za-z][A-Za-z0-9+.-]*
URIHOST %{IPORHOST}(?::%{POSINT})?
URIPATH /[^\s?#"<>]*
URIPARAM \?[^\s"<>]*
URIPATHPARAM %{URIPATH}%{URIPARAM}?
URI %{URIPROTO}://(?:[^\s/@]+@)?%{URIHOST}?%{URIPATHPARAM}?

YEAR [0-9]{4}|[0-9]{2}
MONTH \b(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b
MONTHNUM 1[0-2]|0?[1-9]
MONTHNUM2 1[0-2]|0[1-9]
MONTHDAY 3[01]|[12][0-9]|0?[1-9]
DAY \b(?i:(?:mon|fri|sun)(?:day)?|tue(?:sday)?|wed(?:nesday)?|thu(?:rsday)?|sat(?:urday)?)\b
HOUR 2[0-3]|[01]?[0-9]
MINUTE [0-5][0-9]
SECOND (?:60|[0-5]?[0-9])(?:[.,][0-9]+)?
TIME (?<![0-9])%{HOUR}:%{MINUTE}(?::%{SECOND})?(?![0-9])
TZ [A-Z]{3,4}
DATE_US %{MONTHNUM}[/-]%{MONTHDAY}[/-]%{YEAR}
DATE_EU %{MONTHDAY}[./-]%{MONTHNUM}[./-]%{YEAR}
DATE %{DATE_US}|%{DATE_EU}
DATESTAMP %{DATE}[ -]%{TIME}
ISO8601_TIMEZONE Z|[-+]%{HOUR}(?::?%{MINUTE})?
TIMESTAMP_ISO8601 %{YEAR}-%{MONTHNUM}-%{MONTHDAY}[T ]%{HOUR}:?%{MINUTE}(?::?%{SECOND})?%{ISO8601_TIMEZONE}?
HTTPDATE %{MONTHDAY}/%{MONTH}/%{YEAR}:%{TIME} [-+][0-9]{4}

SYSLOGTIMESTAMP %{MONTH} +%{MONTHDAY} %{TIME}
SYSLOGHOST %{IPORHOST}
PROG [^\s\[\]:]+
SYSLOGPROG %{PROG:program}(?:\[%{POSINT:pid}\])?
SYSLOGBASE %{SYSLOGTIMESTAMP:timestamp} %{SYSLOGHOST:logsource} %{SYSLOGPROG}:
JAVACLASS [\w$]+(?:\.[\w$]+)*
HTTPREQUEST %{WORD:verb} %{NOTSPACE:request}(?: HTTP/%{NUMBER:httpversion})?|%{DATA:rawrequest}
HTTPCLIENT %{IPORHOST:clientip} %{NOTSPACE:ident} %{NOTSPACE:auth}
COMMONAPACHELOG %{HTTPCLIENT} \[%{HTTPDATE:timestamp}\] "%{HTTPREQUEST}" %{INT:response} (?:%{INT:bytes}|-)
COMBINEDAPACHELOG %{COMMONAPACHELOG} %{QS:referrer} %{QS:agent}
"""  # noqa: E501


@frozen
class GrokPattern:
    regex: regex.Pattern[str]
    fields: dict[str, str]  # each column's group, in order
    strings: frozenset[str]  # the columns that are declared to be text


@lru_cache(maxsize=16)
def compile_pattern(pattern: str, definitions: str) -> GrokPattern:
    expansion = _Expansion(_definitions(_BUILT_IN) | _definitions(definitions))
    try:
        _require_affordable(expanded := expansion.expand(pattern, ()))
        compiled = regex.compile(expanded)
    except (regex.error, ValueError) as error:
        raise SourceError(
            f"the grok pattern is not a valid regular expression: {str(error).partition(' at position')[0]}"
        ) from None
    except RecursionError:
        raise SourceError("the grok pattern is nested too deeply") from None
    if not expansion.fields:
        raise SourceError("the grok pattern names no column; write %{PATTERN:column} for each")
    for field, group in expansion.fields.items():
        if group not in compiled.groupindex:
            raise SourceError(f"the grok column {field!r} is inside a comment or [ ], where it can match nothing")
    return GrokPattern(compiled, expansion.fields, frozenset(expansion.strings))


def _require_affordable(expanded: str) -> None:
    sizes, last = [0], 0  # of each open group so far, and of what a count would repeat
    for part in _PART.finditer(expanded):
        if len(part["literal"] or "") > MAX_LITERAL:
            raise SourceError(
                f"the grok pattern has over {MAX_LITERAL:,} plain characters in a row, which is the limit"
            )
        if part[0] == "(":
            sizes.append(0)
        elif part[0] == ")" and len(sizes) > 1:
            last = sizes.pop()
            sizes[-1] += last
        elif part["count"]:
            sizes[-1] += last * max(int(part["count"][:20]) - 1, 0)
        else:
            last = 1
            sizes[-1] += len(part["literal"] or ".")
        if sizes[-1] > MAX_EXPANDED_CHARACTERS:
            raise _too_large()


def _too_large() -> SourceError:
    return SourceError(f"the grok pattern expands past the limit of {MAX_EXPANDED_CHARACTERS:,} characters")


def _definitions(text: str) -> dict[str, str]:
    lines = [line.strip().split(maxsplit=1) for line in text.splitlines() if line.strip()[:1] not in ("", "#")]
    if lone := next((line[0] for line in lines if len(line) < 2), None):
        raise SourceError(f"a custom grok pattern is a name, a space and a regular expression, not {lone!r}")
    return {name: body for name, body in lines}  # noqa: C416


class _Expansion:
    def __init__(self, definitions: dict[str, str]) -> None:
        self.fields: dict[str, str] = {}
        self.strings: set[str] = set()
        self._definitions = definitions
        self._size = 0

    def expand(self, text: str, within: tuple[str, ...]) -> str:
        self._size += len(text)
        if self._size > MAX_EXPANDED_CHARACTERS:
            raise _too_large()
        return _TOKEN.sub(lambda token: self._replace(token, within), text)

    def _replace(self, token: regex.Match[str], within: tuple[str, ...]) -> str:
        name, field, declared = token["pattern"], token["field"] or token["group"], token["type"]
        opening = f"(?P<{self.fields.setdefault(field, f'g{len(self.fields)}')}>" if field else "(?:"
        if name is None:
            return opening if field else token[0]
        if name not in self._definitions:
            raise SourceError(f"there is {unknown('grok pattern', name, self._definitions)}")
        if name in within:
            raise SourceError(f"the grok pattern {name} is defined by itself")
        if declared not in (None, *_TYPES):
            raise SourceError(f"the type of a grok field is one of {', '.join(_TYPES)}, not {declared!r}")
        if declared == "string":
            self.strings.add(field)
        return f"{opening}{self.expand(self._definitions[name], (*within, name))})"
