"""Each rule reads as a plain sentence, and tests one dimension of quality."""

import pytest

import dqdl
from dqdl.rules.registry import rule_types
from dqdl.rules.sentences import dimension, sentence


def rule(text):
    return dqdl.parse(f"Rules = [{text}]").rules[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('Completeness "email" >= 0.95', "At least 95% of rows have an email"),
        ('Completeness "user" > 0.99995', "More than 99.995% of rows have a user"),
        ('Completeness "fax" = 0', "No row has a fax"),
        ('Completeness "fax" >= last()', "The share of rows that have a fax is at least that of the previous run"),
        ('IsComplete "order_id"', "Every row has an order_id"),
        ('IsUnique "shop" "day"', "No two rows have the same shop and day"),
        ("RowCount between 100 and 50000", "The table has more than 100 and fewer than 50,000 rows"),
        ("RowCount = 1", "The table has 1 row"),
        ("RowCount != 0", "The table has a number of rows that is not 0"),
        (
            "RowCount > avg(last(3)) * 0.9",
            "The table has a number of rows that is more than the average of the last 3 runs times 0.9",
        ),
        ('ColumnValues "year" >= 1990', "Every row has a year that is at least 1990"),
        ('ColumnValues "size" in ["S", "M", NULL]', 'Every row has a size that is "S", "M" or missing'),
        ('ColumnValues "size" not in ["S", "M"]', 'Every row has a size that is none of "S" and "M"'),
        ('ColumnValues "day" > (now() - 1 days)', "Every row has a day that is later than 1 day ago"),
        (
            'IsComplete "sent" where "status<>\'a = b\' and paid is not null"',
            "Every row has a sent, among rows where status is not 'a = b' and paid is present",
        ),
        (
            'CustomSql "select count(*) from primary where shipped < placed" = 0',
            "The table has no rows where shipped is less than placed",
        ),
        (
            'CustomSql "select count(*) from primary where a > 1 group by b" = 0',
            "The result of a custom query is 0",
        ),
        ('CustomSql "select max(a) from primary where a > 1" = 9', "The result of a custom query is 9"),
        ('DetectAnomalies "RowCount"', "The number of rows is in line with earlier runs"),
        ('RowCountMatch "source" >= 0.9', "The number of rows is at least 90% of the number in source"),
        ('(IsComplete "phone") or (IsComplete "email")', "Either every row has a phone, or every row has an email"),
        ('IsComplete "delay" labels=["by"="carrier, day"]', "Every row has a delay, for each carrier and day"),
        ('IsComplete "delay" labels=["name"="Delays are reported"]', "Delays are reported"),
    ],
)
def test_a_rule_reads_as_a_sentence(text, words):
    assert sentence(rule(text)) == words


@pytest.mark.parametrize(
    "kind", [kind for kind in rule_types().values() if not kind.signature.analyzer_only], ids=lambda k: k.name
)
def test_no_built_in_type_falls_back_on_its_dqdl_name(kind):
    assert kind.name not in sentence(rule(kind.example))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('IsComplete "a"', "completeness"),
        ('ColumnValues "a" > 0', "validity"),
        ('IsPrimaryKey "a"', "uniqueness"),
        ('ReferentialIntegrity "a" "b.a" = 1', "consistency"),
        ('DataFreshness "a" < 2 days', "timeliness"),
        ('DetectAnomalies "RowCount"', "volume"),
        ('(IsComplete "a") or (IsComplete "b")', "completeness"),
        ('(IsComplete "a") or (RowCount = 0)', "consistency"),
        ('CustomSql "select count(*) from primary" > 0 labels=["dimension"="Volume"]', "volume"),
        ('IsComplete "a" labels=["dimension"="unheard of"]', "completeness"),
    ],
)
def test_a_rule_has_a_dimension(text, expected):
    assert dimension(rule(text)) == expected
