"""A check's own SQL keeps its meaning or is listed. DuckDB itself is the judge of its dialect."""

from datetime import date, datetime

import duckdb
import polars as pl
import pytest
import yaml

import dqdl
from catalog_adapter.interchange.dbt import import_dbt
from catalog_adapter.interchange.odcs import import_odcs

DATA = pl.DataFrame(
    {
        "id": [0, 1, 2, 3, 4],
        "a": [7, -7, 0, 100, None],
        "b": [2, 2, 0, 0, 3],
        "f": [2.5, -0.5, 0.0, 1000.0, None],
        "s": ["AB12x", "a\\b", "\xa0", "AB\n", None],
        "w": ["2025-01-31", "2025", "soon", "12.5", None],
        "d1": [date(2025, 1, 31), date(2024, 12, 31), date(2025, 3, 2), date(1969, 12, 31), None],
        "d2": [date(2025, 3, 2), date(2025, 1, 1), date(2025, 3, 1), date(1970, 1, 5), date(2025, 1, 1)],
        "t1": [datetime(2025, 1, 31, 23, 50), datetime(2025, 1, 1, 1), datetime(2025, 1, 2), None, None],
        "t2": [datetime(2025, 2, 1, 0, 10), datetime(2025, 1, 1, 1, 59), datetime(2025, 1, 1, 23), None, None],
    }
)
EXPRESSIONS = """
a + b * 2 - 1 between 0 and 10
a is not null and b not in (0, 3)
a is distinct from b
case when a > 0 then 'x' when a < 0 then 'y' else lower(s) end = 'x'
coalesce(a, b) > 2
abs(round(f)) = 3 or floor(f) = -1
a / b < 10
a / b > 3
a / nullif(b, 0) = 3.5
a % b = 1
b != 0 and a % b = -1
case b when 0 then true else a % b = 1 end
if(b = 0, 1, a % b) = 1
coalesce(a, 1 % b) > 0
log(abs(a) + 1) > 1
log(2, abs(a) + 1) > 3
sqrt(abs(f)) > 2
power(a, 2) = 49
greatest(a, b) > 2
length(s) = 3
trim(s) != ''
trim(s, 'Ax') = 'B12'
substr(s, 2, 2) = 'B1' or left(s, 1) = 'a' or right(s, 1) = 'q'
length(concat(s, a)) < 3
s || 'x' = 'AB12xx'
replace(s, 'B', '') = 'A12x'
split_part(w, '-', 2) = ''
strpos(s, 'B') = 2 and starts_with(s, 'A') and contains(s, '1')
s like 'a\\b'
s not like 'a\\%'
s like s
s ilike 'ab%'
s not like '%!%' escape '!'
regexp_matches(s, '^AB$|^a.b$')
regexp_full_match(s, '[A-Z]{2}|a.b')
s ~ '^(AB|a).*[bx]$'
regexp_replace(s, '[^0-9]', '', 'g') = '12'
cast(w as date) > date '2020-01-01'
try_cast(w as date) is not null
w::double > 0
cast(a as decimal(4, 2)) < 500
length(a::varchar) = 1
t2::date - t1::date = 1
date '2025-02-01' - d1 <= 5
d1 + 1 = d2
d1 + interval 1 month < d2
t2 - t1 < interval '30 minutes'
d1 > current_date - interval 2 week
t1 < now()
date_add(t1, interval 1 hour) > t2
date_diff('day', t1, t2) = 0
date_diff('hour', t1, t2) = 0
date_diff('month', d1, d2) <= 1
date_diff('quarter', d1, d2) = 0
date_diff('year', d1, d2) = 0
date_trunc('month', d2) = d2
date_trunc('week', d2) = date '2025-02-24'
year(d1) = 2025 and date_part('month', d1) = 1
extract(dow from d2) between 1 and 5
extract(isodow from d2) = 7
extract(epoch from (t2 - t1)) = 1200
epoch(t2) - epoch(t1) > 1200
exp(b) > 8
md5(s) < '8'
""".strip().splitlines()
QUERIES = [
    "select count(*) from t where a % b = 1",
    "select count(*) from t where b != 0 and a % b = 1",
    "select sum(a % b) from t",
    "select sum(a % b) from t where b > 0",
    "select sum(a) % min(b) from t",
    "select 100.0 * count(a) / count(*) from t",
    "select count(*) from (select b from t group by 1 having count(*) % b = 0)",
    "select count(*) from (select b from t where b > 0 group by 1 having count(*) % b = 0)",
    "with u as (select w::date as day from t) select count(day) from u",
    "with u as (select * from t where id = 0) select count(w::date) from u",
    "select count(*) from t x where not exists (select 1 from t y where y.a = x.b)",
    "select (select max(a % b) from t)",
    "select quantile_cont(a, 0.75) from t",
    "select percentile_cont(0.5) within group (order by a) from t",
    "select floor(variance(a) + var_pop(b)) from t",
    "select count(distinct x.b) from t x left join t y on x.a = y.b where y.id is null",
    "select max(n) from (select row_number() over (partition by b order by a) as n from t)",
]


def in_duckdb(query, data):
    with duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}) as db:
        db.register("given", data)
        db.execute("create table t as select * from given")
        try:
            return db.execute(query).fetchall()[0][0]
        except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.OutOfRangeException):
            return "error"


@pytest.fixture
def from_dbt(tmp_path):
    def translate(test, dialect="duckdb", **column):
        tested = {"columns": [{**column, "tests": [test]}]} if column else {"tests": [test]}
        (path := tmp_path / "schema.yml").write_text(yaml.safe_dump({"models": [{"name": "t", **tested}]}))
        return import_dbt([path], dialect)[0]

    return translate


@pytest.fixture
def from_odcs(tmp_path):
    def translate(query, value, dialect="duckdb", column="a"):
        columns = [{"name": column, "quality": [{"type": "sql", "query": query, "mustBe": value}]}]
        contract = {"apiVersion": "v3.1.0", "schema": [{"name": "t", "properties": columns}]}
        (path := tmp_path / "c.yaml").write_text(yaml.safe_dump(contract))
        return import_odcs(path, dialect)[0]

    return translate


def is_true(expression, **more):
    return {"dbt_utils.expression_is_true": {"expression": expression, **more}}


def outcomes(translation, data=DATA):
    assert not translation.left_out
    return [rule.outcome.value for rule in dqdl.evaluate(data, translation.text).rules]


def failing_rows(translation):
    found = [set(outcomes(translation, row)) for row in DATA.iter_slices(1)]
    assert all(each <= {"PASS", "FAIL"} for each in found)
    return [at for at, each in enumerate(found) if "FAIL" in each]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_a_row_fails_if_duckdb_fails_it_or_stops_at_it(expression, from_dbt):
    answers = [in_duckdb(f"select {expression} from t", row) for row in DATA.iter_slices(1)]
    expected = [at for at, each in enumerate(answers) if each in (False, "error")]
    assert failing_rows(from_dbt(is_true(expression))) == expected


@pytest.mark.parametrize("query", QUERIES)
def test_a_query_gives_duckdbs_answer_or_fails_its_guard(query, from_odcs):
    answer = in_duckdb(query, DATA)
    _, own, *guards = outcomes(from_odcs(query, 0 if answer == "error" else float(answer)))
    assert guards == ["FAIL"] if answer == "error" else {own, *guards} == {"PASS"}


@pytest.mark.parametrize(
    ("dialect", "expression", "failing"),
    [
        ("snowflake", "regexp_like(s, '[A-Z]{2}')", [0, 1, 2, 3]),
        ("snowflake", "s rlike '[A-Z]{2}\\\\d+x'", [1, 2, 3]),
        ("snowflake", "datediff(day, t1, t2) < 1", [0]),
        ("snowflake", "datediff(month, d1, d2) <= 1", [0]),
        ("snowflake", "dateadd(day, 1, t1) > t2", []),
        ("snowflake", "a / b < 10", [2, 3]),
        ("snowflake", "div0(a, b) < 10", []),
        ("snowflake", "greatest(a, b) != 3", []),
        ("snowflake", "to_date(w) < current_date()", [1, 2, 3]),
        ("snowflake", "try_to_date(w) is not null", [1, 2, 3, 4]),
        ("snowflake", "left(s, 1) = 'A' and split_part(s, '1', 1) = 'AB'", [1, 2, 3]),
        ("postgres", "a / nullif(b, 0) in (3, -3)", []),
        ("postgres", "b = 0 or a % b = 1", [1]),
        ("postgres", "ln(a) > 1", [1, 2]),
        ("postgres", "sqrt(f) >= 0", [1]),
        ("postgres", "a / 2 / 2 = 1", [1, 2, 3]),
        ("postgres", "f / 2 = 1.25", [1, 2, 3]),
        ("postgres", "a::numeric / b = 3.5", [1, 2, 3]),
        ("postgres", "f::numeric = f", []),
        ("postgres", "extract(dow from d2) between 1 and 5", [0, 2]),
        ("postgres", "s ~* '^ab.$'", [0, 1, 2]),
        ("redshift", "datediff(hour, t1, t2) < 1", [0]),
        ("trino", "date_diff('day', t1, t2) = 0", []),
        ("bigquery", "date_diff(d2, d1, month) <= 1", [0]),
        ("bigquery", "timestamp_diff(t2, t1, hour) = 0", [2]),
        ("bigquery", "date_sub(d2, interval 1 day) = d1", [0, 2, 3]),
        ("bigquery", "safe_divide(a, b) > 0", [1]),
        ("bigquery", "regexp_contains(s, r'\\d')", [1, 2, 3]),
        ("databricks", "datediff(t2, t1) < 1 -- a comment", [0]),
        ("databricks", "regexp_replace(s, r'\\d', '-') = 'AB--x'", [1, 2, 3]),
        ("databricks", "a / b < 10", [2, 3]),
        ("spark", "a / b < 10", []),
        ("mysql", "date_sub(d2, interval 1 day) = d1 and year(d1) < 2025", [0, 2, 3]),
        ("mysql", "a / b < 10 and datediff(t2, t1) < 1", [0]),
    ],
)
def test_other_warehouses_keep_their_meaning(dialect, expression, failing, from_dbt):
    assert failing_rows(from_dbt(is_true(expression), dialect)) == failing


@pytest.mark.parametrize(
    ("dialect", "expression"),
    [
        ("duckdb", "substr(s, 0, 2) = 'A'"),
        ("duckdb", "left(s, -1) = 'A'"),
        ("duckdb", "regexp_replace(s, '[0-9]', '') = ''"),
        ("duckdb", "regexp_matches(s, 'a', 'i')"),
        ("duckdb", "regexp_matches(s, w)"),
        ("duckdb", "s ~ '^A|B$'"),
        ("duckdb", "a // b = 3"),
        ("duckdb", "date_diff('week', d1, d2) = 0"),
        ("duckdb", "string_split(s, '1')[1] = 'A'"),
        ("duckdb", "a in (select a % b from t)"),
        ("postgres", "s ~ '\\bA'"),
        ("postgres", "s::varchar(2) = 'AB'"),
        ("postgres", "d1 > '01/02/2025'::date"),
        ("postgres", "round(a) / b > 1"),
        ("snowflake", "dayofweek(d1) = 1"),
        ("snowflake", "to_date(w, 'DD/MM/YYYY') = d1"),
        ("bigquery", "date_trunc(d1, week) = d1"),
        ("mysql", "length(s) = 2"),
        ("tsql", "s like '[A-Z]%'"),
    ],
)
def test_what_is_not_known_to_keep_its_meaning_is_listed(dialect, expression, from_dbt):
    found = from_dbt(is_true(expression), dialect)
    assert (found.rules, ["its SQL" in each for each in found.left_out]) == ([], [True])


def test_a_guard_covers_the_rows_that_the_test_reads(from_dbt):
    assert failing_rows(from_dbt(is_true("a / b < 10", config={"where": "id != 2"}), "snowflake")) == [3]
    assert failing_rows(from_dbt(is_true("true", config={"where": "a / b < 10"}), "snowflake")) == [2, 3]


@pytest.mark.parametrize("dialect", ["duckdb", "databricks", "spark", "bigquery", "mysql", "snowflake", "tsql"])
@pytest.mark.parametrize("name", ["Email", 'the "e" mail'])
def test_a_quoted_name_is_a_column_in_every_dialect(dialect, name, from_dbt, from_odcs):
    data = pl.DataFrame({name: ["a", "b", None]})
    assert outcomes(from_dbt("not_null", dialect, name=name, quote=True), data) == ["FAIL"]
    key = {"combination_of_columns": [name], "quote_columns": True}
    assert outcomes(from_dbt({"dbt_utils.unique_combination_of_columns": key}, dialect), data) == ["PASS"]
    for written in ("{property}", '"{property}"'):
        found = from_odcs(f"select count(*) from {{object}} where {written} is null;", 1, dialect, name)
        assert outcomes(found, data) == ["PASS", "PASS"]


def test_a_guard_leaves_out_the_rows_that_an_aggregate_filters(from_odcs):
    assert outcomes(from_odcs("select sum(a % b) filter (where b > 0) from t", 0, "postgres")) == ["PASS"] * 3
