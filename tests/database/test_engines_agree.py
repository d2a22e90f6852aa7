"""Random tables and rulesets give the same verdicts, metrics and evidence in a server as on a copy."""

import os

import polars as pl
import polars.selectors as cs
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.database.tables import assert_as_on_a_copy, stored
from tests.random_rules import RULES, tables

EXAMPLES = int(os.environ.get("DQDL_DATABASE_EXAMPLES", "15"))
NUMBERS = st.sampled_from(["small", "big", "real", "single", "money", "0", "7", "0.1", "-2.5", "1e0", "length(word)"])
TEXTS = st.sampled_from(["word", "digits", "'a'", "'A'", "'b'", "''", "'é'", "trim(word)", "upper(digits)"])
TIMES = st.sampled_from(["day", "moment", "date '2024-03-10'", "to_date(moment)", "moment - interval 3 hours"])
SIGNS = st.sampled_from(["=", "!=", "<", "<=", ">", ">=", "<=>"])
PATTERNS = [r"^\\d+$", r"\\ba", r"\\B", ".", r"^\\w", "a$", r"\\s", "(?i)a", r"\\p{L}", "^(?!2)", "0{1,300}"]


def _of(layout, *parts):
    return st.tuples(*parts).map(lambda each: layout.format(*each))


SUMS = NUMBERS | _of("({} {} {})", NUMBERS, st.sampled_from("+-*/%"), NUMBERS)
NUMERIC = st.one_of(
    SUMS,
    _of("{}({})", st.sampled_from(["abs", "-", "int", "bigint", "double"]), SUMS),
    _of("{}({})", st.sampled_from(["int", "double"]), TEXTS),
    _of("{}({})", st.sampled_from(["year", "quarter", "month", "day", "hour", "minute"]), TIMES),
    _of("datediff({}, {})", TIMES, TIMES),
    _of("coalesce({}, {})", NUMBERS, NUMBERS),
)
WORDS = st.one_of(
    TEXTS,
    _of("concat({}, {})", TEXTS, TEXTS),
    _of("{}({}, 2)", st.sampled_from(["substr", "left", "right"]), TEXTS),
    _of("string({})", st.sampled_from(["small", "day"])),
)
SIMPLE = st.one_of(
    *(_of("{} {} {}", each, SIGNS, each) for each in (NUMERIC, WORDS, TIMES)),
    _of("{} in ({}, {}, null)", NUMBERS, NUMBERS, NUMBERS),
    _of("{} not in ('a', 'b', '7')", WORDS),
    _of("{} like '{}'", WORDS, st.sampled_from(["a", "_", "b%", "%0", r"\\\\", "2024-__-%"])),
    _of("{} rlike '{}'", WORDS, st.sampled_from(PATTERNS)),
    _of("{}({}, {})", st.sampled_from(["contains", "startswith", "endswith"]), TEXTS, TEXTS),
    _of("date({}) = {}", TEXTS, TIMES),
    _of("{} is null", NUMERIC),
)
CONDITIONS = SIMPLE | _of("not ({})", SIMPLE) | _of("({}) {} ({})", SIMPLE, st.sampled_from(["and", "or"]), SIMPLE)
KEYS = st.sampled_from(["word", "real", "money", "day", "small"])
QUERIES = st.one_of(
    _of("select count(*) from primary where {}", CONDITIONS),
    _of("select {}({}) from primary", st.sampled_from(["sum", "avg", "min", "max", "stddev"]), NUMBERS),
    _of("select count(distinct {}) from primary where {}", WORDS | NUMERIC, SIMPLE),
    _of("select count(*) from (select {0} from primary group by {0} having count(*) > 1)", KEYS),
    _of("select count(o.{0}) from primary p left join other o on p.{0} = o.{0}", KEYS),
    _of("select count(*) from primary p where not exists (select 1 from other o where p.{0} = o.{0})", KEYS),
    _of("select length(word) from primary order by word {} limit 1", st.sampled_from(["", "desc", "nulls last"])),
)
ANY_RULE = st.one_of(
    RULES,
    _of('CustomSql "{}" > 1', QUERIES),
    _of('Completeness "big" > 0.5 where "{}"', CONDITIONS),
    _of('{} > 0.5 labels=["by"="{}"]', st.sampled_from(['Uniqueness "small"', 'Kurtosis "big"', 'Mean "money"']), KEYS),
)


def _holdable(server, frame):
    finite = pl.when(cs.float().is_finite()).then(cs.float())
    return frame.with_columns(finite) if server.scheme == "mysql" else frame


@settings(
    max_examples=EXAMPLES,
    phases=[Phase.generate],
    derandomize="DQDL_DATABASE_EXAMPLES" not in os.environ,
    suppress_health_check=list(HealthCheck),
)
@given(tables(), tables(), st.lists(ANY_RULE, min_size=30, max_size=30), st.sampled_from(["column", "row"]))
def test_the_engines_agree(server, table, other, rules, composite):
    ours, theirs = (stored(server, _holdable(server, each)) for each in (table, other))
    assert_as_on_a_copy(ours, rules, references={"other": theirs}, composite=composite)
