"""Every operation, on every engine, against answers recorded from Java 17."""

import gzip
import json

from dqdl.errors import RuleError
from tests.regexes.answers import RECORDED, disagreements, is_valid

JAVA = dict(map(json.loads, gzip.decompress(RECORDED.read_bytes()).splitlines()))


def test_the_same_patterns_are_valid():
    assert [pattern for pattern, answers in JAVA.items() if is_valid(pattern) != (answers is not None)] == []


def test_answers_are_javas_and_few_patterns_are_refused():
    valid = {pattern: answers for pattern, answers in JAVA.items() if answers}
    departures, refused = {}, []
    for pattern, answers in valid.items():
        try:
            if found := disagreements(pattern, answers):
                departures[pattern] = found
        except RuleError as error:
            assert "does not support" in str(error)
            refused.append(pattern)
    assert departures == {}
    assert len(refused) < len(valid) / 15
