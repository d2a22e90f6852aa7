"""Asks Java 17 about patterns. Run it from the project's root.

python -m tests.regexes.record                    rewrites java_answers.jsonl.gz
python -m tests.regexes.record --fuzz 5000 [SEED] prints where we depart from Java on fresh patterns
"""

import argparse
import gzip
import json
import subprocess
from base64 import b64encode
from pathlib import Path
from random import Random

from dqdl.errors import RuleError
from tests.regexes import generate
from tests.regexes.answers import RECORDED, disagreements, is_valid

CHOSEN = r"""
    ^a$ ^[^,]+$ \s*$ a\r$ a$\n a\Z (?d)a$ (?m)^a?$ (?md)^.*$ (?s)a. (?d)a. \b \B (?U)\b\w \ba\b \R \R{2} \R\n \X \G.
    (?<=\G..) (?i)k|x (?:k|K)|x a|(?i:a) (?iu)k (?iu)[i] (?iu)[a-z] (?i)é (?U)(?i)é a(?i)b|c (a(?i))b (?i:a)b
    (?-i:)b (?x)a#b []a] [^]a] [a-] [a&&] [&&a] [a-c&&[^b]] [^a[b]] [^a-c&&b] [\w-a] [a-\w] [\v-\r] [\b] [] a] a}
    {2}a a{2}{3} a{ a{,2} a** \Qa. \Q\E* [\Qa-c\E] \01\Q2\E \0400 \x{110000} \cA \E \_ (?<n>a)\k<n> (?<a_b>a)
    \k<n>(?<n>a) (?<n>a)(?<n>b) (?#a) (a)\11 \2(a) (a\1?)+ (?i)(a)\1 (?i)(é)\1 (?iu)(é)\1 (?i)\b(\w)\1\b (a*)+ (|a)+
    ((a)|b)* (?:[^,]*(?:,|$)){3} a++a (?>a|ab)c (?<=a+)b (?<=(?:ab)*)c (?<=(a|b)+)c (?<=\1)(a) (?<!^a{0,2})b a* a*?
    , (a)|b (a){0}b \p{IsLatin} \p{Latin} (?i)\p{Lu}
""".split()  # noqa: SIM905
GENERATED = 400
TEXTS_KEPT = 3  # for a generated pattern, of those with a match and of those with none


def ask_java(patterns):
    """For each pattern, Java's answers on every text: None if it refuses the pattern, [] if it crashes."""
    lines = (b",".join(b64encode(field.encode()) for field in [pattern, *generate.TEXTS]) for pattern in patterns)
    command = ["java", Path(__file__).with_name("Oracle.java")]
    output = subprocess.run(command, input=b"\n".join(lines), stdout=subprocess.PIPE, check=True).stdout
    return dict(zip(patterns, map(json.loads, output.splitlines()), strict=True))


def generated(count, random):
    return list(dict.fromkeys(filter(None, (generate.pattern(random) for _ in range(count)))))


def record():
    """Chosen patterns keep every text, and generated ones a sample."""
    random = Random(0)
    with gzip.open(RECORDED, "wt", encoding="utf-8") as file:
        for pattern, answers in ask_java(CHOSEN + generated(GENERATED, random)).items():
            if answers and pattern not in CHOSEN:
                random.shuffle(answers)
                hits, misses = ([each for each in answers if bool(each[2]) is found] for found in (True, False))
                answers = hits[:TEXTS_KEPT] + misses[:TEXTS_KEPT]
            print(json.dumps([pattern, answers], separators=(",", ":")), file=file)


def fuzz(count, seed):
    for pattern, answers in ask_java(generated(count, Random(seed))).items():
        if is_valid(pattern) != (answers is not None):
            print(ascii(pattern), "is valid in Java" if answers else "is invalid in Java")
        elif answers:
            try:
                departures = disagreements(pattern, answers)
            except RuleError:  # a construct that is refused by name
                continue
            if departures:
                print(ascii(pattern), ascii(departures[0]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fuzz", type=int, metavar="COUNT")
    parser.add_argument("seed", nargs="?")
    options = parser.parse_args()
    if options.fuzz:
        fuzz(options.fuzz, options.seed)
    else:
        record()
