r"""The sets that Java knows by name: \d and its kin, and whatever \p{...} may hold."""

from __future__ import annotations

from dqdl.regexes.charsets import ANYTHING, CharSet, UnicodeSet, chars, complement, intersection, union


def _any_of(*names: str) -> UnicodeSet:
    return UnicodeSet("[" + "".join(rf"\p{{{name}}}" for name in names) + "]")


_CATEGORIES = "L Lu Ll Lt Lm Lo M Mn Me Mc N Nd Nl No Z Zs Zl Zp C Cc Cf Co Cs Cn P Pd Ps Pe Pc Po Pi Pf S Sm Sc Sk So"
_CASED = _any_of("Lowercase", "Uppercase", "Lt")
_CASED_LETTER = _any_of("Lu", "Ll", "Lt")
_IGNORABLE = union(chars("\0-\x08", "\x0e-\x1b", "\x7f-\x9f"), _any_of("Cf"))
_IDENTIFIER_START = union(_any_of("ID_Start"), chars("\u2e2f"))
_GRAPHIC = complement(_any_of("Z", "Cc", "Cs", "Cn"))
_HEX_DIGIT = _any_of("Nd", "Hex_Digit")
_BREAKING_SPACE = intersection(_any_of("Z"), complement(chars("\xa0", "\u2007", "\u202f")))

UNICODE_WORD = _any_of("Alphabetic", "M", "Nd", "Pc", "Join_Control")
LETTER_OR_DIGIT = _any_of("L", "Nd")

# Names whose letter case matters.
_CLASSES: dict[str, CharSet] = {
    **{name: _any_of(f"gc={name}") for name in _CATEGORIES.split()},
    "LC": _CASED_LETTER,
    "LD": LETTER_OR_DIGIT,
    "L1": chars("\0-\xff"),
    "all": ANYTHING,
    "ASCII": chars("\0-\x7f"),
    "Alnum": chars("0-9", "A-Z", "a-z"),
    "Alpha": chars("A-Z", "a-z"),
    "Blank": chars(" ", "\t"),
    "Cntrl": chars("\0-\x1f", "\x7f"),
    "Digit": chars("0-9"),
    "Graph": chars("!-~"),
    "Lower": chars("a-z"),
    "Print": chars(" -~"),
    "Punct": chars("!-/", ":-@", "[-`", "{-~"),
    "Space": chars(" ", "\t-\r"),
    "Upper": chars("A-Z"),
    "XDigit": chars("0-9", "A-F", "a-f"),
    "javaAlphabetic": _any_of("Alphabetic"),
    "javaDefined": complement(_any_of("Cn")),
    "javaDigit": _any_of("Nd"),
    "javaISOControl": _any_of("Cc"),
    "javaIdentifierIgnorable": _IGNORABLE,
    "javaIdeographic": _any_of("Ideographic"),
    "javaJavaIdentifierPart": union(_any_of("L", "Nl", "Sc", "Pc", "Nd", "Mc", "Mn"), _IGNORABLE),
    "javaJavaIdentifierStart": _any_of("L", "Nl", "Sc", "Pc"),
    "javaLetter": _any_of("L"),
    "javaLetterOrDigit": LETTER_OR_DIGIT,
    "javaLowerCase": _any_of("Lowercase"),
    "javaMirrored": _any_of("Bidi_Mirrored"),
    "javaSpaceChar": _any_of("Z"),
    "javaTitleCase": _any_of("Lt"),
    "javaUnicodeIdentifierPart": union(_IDENTIFIER_START, _any_of("ID_Continue"), _IGNORABLE),
    "javaUnicodeIdentifierStart": _IDENTIFIER_START,
    "javaUpperCase": _any_of("Uppercase"),
    "javaWhitespace": union(_BREAKING_SPACE, chars("\t-\r", "\x1c-\x1f")),
}

# What the POSIX names mean under (?U) or after "Is", in any letter case.
_UNICODE_POSIX: dict[str, CharSet] = {
    "ALNUM": _any_of("Alphabetic", "Nd"),
    "ALPHA": _any_of("Alphabetic"),
    "BLANK": union(_any_of("Zs"), chars("\t")),
    "CNTRL": _any_of("Cc"),
    "DIGIT": _any_of("Nd"),
    "GRAPH": _GRAPHIC,
    "LOWER": _any_of("Lowercase"),
    "PRINT": union(_GRAPHIC, _any_of("Zs")),
    "PUNCT": _any_of("P"),
    "SPACE": _any_of("White_Space"),
    "UPPER": _any_of("Uppercase"),
    "XDIGIT": _HEX_DIGIT,
}

# What may follow "Is", in any letter case.
_BINARY: dict[str, CharSet] = {
    **_UNICODE_POSIX,
    **{name.upper(): _any_of(name) for name in ("Alphabetic", "Ideographic", "Lowercase", "Uppercase")},
    **dict.fromkeys(("HEX_DIGIT", "HEXDIGIT"), _HEX_DIGIT),
    **dict.fromkeys(("JOIN_CONTROL", "JOINCONTROL"), _any_of("Join_Control")),
    **dict.fromkeys(("NONCHARACTER_CODE_POINT", "NONCHARACTERCODEPOINT"), _any_of("Noncharacter_Code_Point")),
    **dict.fromkeys(("WHITE_SPACE", "WHITESPACE"), _any_of("White_Space")),
    "ASSIGNED": complement(_any_of("Cn")),
    "CONTROL": _any_of("Cc"),
    "LETTER": _any_of("L"),
    "PUNCTUATION": _any_of("P"),
    "TITLECASE": _any_of("Lt"),
    "WORD": UNICODE_WORD,
}

# Under (?i), the name of one letter case stands for them all.
_CASELESS: dict[str, CharSet] = {
    **dict.fromkeys(("Lu", "Ll", "Lt"), _CASED_LETTER),
    **dict.fromkeys(("Lower", "Upper"), _CLASSES["Alpha"]),
    **dict.fromkeys(("javaLowerCase", "javaUpperCase", "javaTitleCase"), _CASED),
    **dict.fromkeys(("LOWER", "UPPER", "LOWERCASE", "UPPERCASE", "TITLECASE"), _CASED),
}

_SHORTHANDS: dict[str, CharSet] = {
    "d": _CLASSES["Digit"],
    "h": chars(" ", "\t", "\xa0", "\u1680", "\u180e", "\u2000-\u200a", "\u202f", "\u205f", "\u3000"),
    "s": _CLASSES["Space"],
    "v": chars("\n-\r", "\x85", "\u2028-\u2029"),
    "w": chars("0-9", "A-Z", "_", "a-z"),
}
_UNICODE_SHORTHANDS = {**_SHORTHANDS, "d": _BINARY["DIGIT"], "s": _BINARY["SPACE"], "w": UNICODE_WORD}


def shorthand(letter: str, *, unicode: bool) -> CharSet:
    r"""Return the set for \d, \h, \s, \v or \w, or its complement for their capitals."""
    charset = (_UNICODE_SHORTHANDS if unicode else _SHORTHANDS)[letter.lower()]
    return complement(charset) if letter.isupper() else charset


def named(name: str, *, caseless: bool, unicode: bool) -> CharSet | None:
    r"""Return the set for \p{name}, or None if Java has no such name."""

    def among(table: dict[str, CharSet], key: str) -> CharSet | None:
        return _CASELESS[key] if caseless and key in table and key in _CASELESS else table.get(key)

    kind, equals, value = name.partition("=")
    if equals:
        match kind.lower():
            case "sc" | "script":
                return _script(value)
            case "blk" | "block":
                return _block(value)
            case "gc" | "general_category":
                return among(_CLASSES, value)
        return None
    if name.startswith("In"):
        return _block(name[2:])
    if name.startswith("Is"):
        return among(_BINARY, name[2:].upper()) or among(_CLASSES, name[2:]) or _script(name[2:])
    return (among(_UNICODE_POSIX, name.upper()) if unicode else None) or among(_CLASSES, name)


def _script(name: str) -> CharSet | None:
    return _if_known("Script", name, separators="_")


def _block(name: str) -> CharSet | None:
    return _if_known("Block", name, separators="_ -")


def _if_known(kind: str, name: str, separators: str) -> CharSet | None:
    import regex

    bare = "".join(char for char in name if char not in separators)
    if not (bare.isascii() and bare.isalnum() and name[0].isalpha() and name[-1].isalnum()):
        return None
    charset = _any_of(f"{kind}={bare}")
    try:
        regex.compile(charset.source)
    except (regex.error, OverflowError):  # it reads a name such as "inf" as a number
        return None
    return charset
