"""Random patterns, valid and not, and awkward texts to try them on."""

# ruff: noqa: SIM905 (lists of regex fragments read better without quotes and commas)

LITERALS = [*"aaaabbbcAB1_ ,-]}&#éÉkKsſİı", "\n", "\r", "\u0301", "\u212a"]
ESCAPES = r"""\d \D \w \W \s \S \h \H \v \V \n \r \t \e \a \f \. \- \\ \< \@ \[ \] \& \é \x61 \x{e9} \u0041 \0141 \012
    \0777 \cJ \cj \u2028 \x85 \Qa.\E \Q1\E \Q\E \Q]-\E \uD83D\uDE00 \N{COMMA} \pL \PL""".split()
PROPERTIES = """L Lu Ll Lt M Nd P Zs LC LD L1 all ASCII Alnum Alpha Blank Cntrl Digit Graph Lower Print Punct Space
    Upper XDigit IsAlphabetic IsLatin IsGreek IsLu IsL IsLower IsUppercase IsWhite_Space IsPunct IsWord IsAlnum InGreek
    InBasicLatin InLatin-1Supplement sc=Latn script=greek blk=Arabic gc=Ll javaLowerCase javaUpperCase javaWhitespace
    javaLetterOrDigit javaJavaIdentifierStart alpha Latin lu IsNothing""".split()
ANCHORS = r"^ ^ $ $ $ \A \z \Z \b \b \B \G".split()
FLAGS = "i i iu U iU x s m m d md -i i-u -U sd".split()
OPENINGS = "( ( ( ( (?: (?: (?: (?<n> (?= (?! (?<= (?<! (?>".split()
COUNTS = "* * + + ? ? {2} {0} {1} {0,2} {1,2} {2,}".split()
DEBRIS = [*"()[]{}\\*+?|^-& #", *r"&& (? (?P<n> {, {,2} {2,1} \Q \E \k<n> \p{ \y \0 \x \u12 \c \8 [^ (?#".split()]

TEXTS = [
    *["", "a", "b", "ab", "aa", "abab", "aab", "abc", "AB", "a1_", "a b", "a,b,,", ",a", "a-]", "a.", "&#}", "\t\x0b"],
    *["\n", "\r", "\r\n", "a\n", "a\r", "a\r\n", "a\n\n", "a\nb", "a\r\nb\r\n", "\na", "a\x85", "a\u2028b", "b\n\r"],
    *["é", "É", "aé b", "e\u0301a", " \u0301", "ſ", "S", "k", "\u212a", "İ", "ı", "i", "I", "ǅ", "Σς", "١"],
    *["a\xa0", "\0", "aA", "éÉ", "éé", "a\r\n\r\n"],
]


def pattern(random):
    text = _choice(random, 2)
    if random.random() < 0.3:
        text = f"(?{random.choice(FLAGS)}){text}"
    if random.random() < 0.15:
        text = f"{random.choice(['^', ''])}{text}$"
    if random.random() < 0.25:
        at = random.randint(0, len(text))
        text = text[:at] + random.choice(DEBRIS) + text[at + random.randint(0, 1) :]
    return text


def _choice(random, depth):
    return "|".join(_sequence(random, depth) for _ in range(random.choice([1, 1, 1, 1, 2, 2, 3])))


def _sequence(random, depth):
    return "".join(_atom(random, depth) + _count(random) for _ in range(random.choice([0, 1, 1, 1, 2, 2, 2, 3, 4])))


def _count(random):
    return random.choice(COUNTS) + random.choice(["", "", "", "", "?", "+"]) if random.random() < 0.3 else ""


def _atom(random, depth):
    roll = random.random()
    if roll < 0.25 and depth:
        opening = random.choice(OPENINGS) if roll < 0.22 else f"(?{random.choice(FLAGS)}:"
        return f"{opening}{_choice(random, depth - 1)})"
    if roll < 0.65:
        return _character(random)
    if roll < 0.78:
        return _class(random, 2)
    if roll < 0.88:
        return random.choice(ANCHORS)
    return random.choice([".", ".", ".", ".", r"\R", r"\X", r"\1", r"\1", r"\2", f"(?{random.choice(FLAGS)})"])


def _character(random):
    if random.random() < 0.1:
        return f"\\{random.choice('ppP')}{{{random.choice(PROPERTIES)}}}"
    return random.choice(LITERALS if random.random() < 0.7 else ESCAPES)


def _class(random, depth):
    def member():
        roll = random.random()
        if roll < 0.15 and depth:
            return _class(random, depth - 1)
        if roll < 0.45:
            return random.choice(["a-c", "a-z", "A-Z", "0-9", "à-ÿ", r"\n-\r", "&&", "&&", "-", "^"])
        return _character(random)

    return f"[{random.choice(['', '', '^'])}{''.join(member() for _ in range(random.randint(1, 4)))}]"
