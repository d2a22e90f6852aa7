"""SQL that Spark would run to no purpose is an error, and what only looks like it keeps Spark's meaning."""

import pytest

from dqdl.errors import RuleError
from dqdl.sources.reader import read
from dqdl.sql.session import SqlSession
from tests.sql import corpus
from tests.sql.harness import session

CSV = "id,day,sown,kind,total\n1,2025-03-01,5/31/2021,total,-5.5\n2,2025-03-02,1/2/2022,fig,7.5\n"


@pytest.fixture(params=["csv", "typed"])
def sql(request, tmp_path):
    (path := tmp_path / "data.csv").write_text(CSV)
    table = read(path)
    return SqlSession({"primary": table}, corpus.NOW) if request.param == "csv" else session(table.typed())


@pytest.mark.parametrize(
    "test",
    [
        *(f"day {sign} '${{day}}'" for sign in ("=", "!=", "<=>", ">=")),
        "'03/01/2025' = day",
        "day = '2025-02-30'",
        "day not in ('2025-03-01', '1 March 2025')",
        "sown = '31.05.2021'",
        "sown = '31/5/21'",
        "kind = '${kind}'",
        "lower(kind) in ('fig', '{{ params.kind }}')",
        "kind like concat('${prefix}', '%')",
        "(id, day) in ((1, '{{ ds }}'))",
        "case day when ':day' then true end",
        "year(day) = '$year'",
        "id >= '${first}'",
        "id in ('1,2')",
        "'%s' in (id, total)",
        "total between '1,5' and 9",
    ],
)
def test_text_that_was_meant_for_a_date_or_number_is_refused(sql, test):
    with pytest.raises(RuleError, match="but is not one"):
        sql.predicate(test)


@pytest.mark.parametrize(
    "test", ["id = null", "(null) != kind", "id + 1 < null", "id in (null)", "case id when null then true end"]
)
def test_a_comparison_with_null_is_refused(sql, test):
    with pytest.raises(RuleError, match="IS NULL"):
        sql.predicate(test)


def test_a_parameter_is_held_to_the_same(sql):
    with pytest.raises(RuleError, match="yyyy-MM-dd"):
        sql.query_in_parts("select id from primary where day = :day", {"day": "03/01/2025"}, len)


@pytest.mark.parametrize(
    "query",
    [
        'id from primary where "total" < 0',
        'id from primary where "kind" is not null',
        'id from primary where isnull("kind")',
        "id from primary where upper(\"kind\") not in ('FIG')",
        "id from primary where \"kind\" like 'f%' or id = 1",
        "id from primary where \"kind\" rlike 'f'",
        'id from primary where "day" < current_date',
        'id from primary where "total" between "id" and 9',
        'id from primary where exists (select 1 where "id" = 1)',
        'id, "kind" from primary',
        'sum("total" * 2) from primary',
        'count(distinct id, "kind") from primary',
        'count(*) from primary group by id, "kind"',
        'count(*) as n from primary having "n" > 1',
        'id from primary order by "total"',
        'count(*) over (partition by "kind") from primary',
    ],
)
def test_a_column_in_double_quotes_is_refused(sql, query):
    with pytest.raises(RuleError, match=r"write `\w+` for the column"):
        sql.query(f"select {query}")


@pytest.mark.parametrize(
    ("test", "count"),
    [
        ("id = 'abc' or id = '' or id > 'n/a' or id = 'A1'", 0),
        ("day = 'pending' or day = '0000-00-00'", 0),
        ("'1,5' = 1 or kind = '$kind' or kind like '%${%' or contains(kind, '${kind}')", 0),
        ("id in (1, null) and not id <=> null", 1),
        ("id in ('1', '1.5') and total < '-5.0' and day = '2025-3-1'", 1),
        ('kind = "total"', 1),
        ('kind in ("total", "id")', 1),
        ('"total" in (select kind from primary)', 2),
        ("\"fig\" = 'fig' and 'total' is not null", 2),
        ('kind in (select "id" as label from primary union all select "total" from primary)', 1),
        ('kind = (select max(if(id = 1, "total", "id")) from primary)', 1),
    ],
)
def test_other_text_keeps_sparks_meaning(sql, test, count):
    assert sql.query(f"select count(*) from primary where {test}").item() == count


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("id > @n", 'column 6, near "@"; Spark SQL has no @variables'),
        ("id > $n", 'near "$"; is it a template'),
        ("kind = N'fig'", "near \"N'fig'\"; text in Spark SQL takes no N"),
        ("kind = \u2018red fig\u2019", "straight quotes"),
    ],
)
def test_foreign_spellings_are_shown_as_typed(sql, test, words):
    with pytest.raises(RuleError) as error:
        sql.predicate(test)
    assert words in str(error.value)
