"""SQL that would pass over bad data in silence, with what each rule must say. Every engine runs these."""

import polars as pl

from tests.helpers import write

STORED = pl.DataFrame(
    {
        "id": [1, 1, 2, None, None],
        "n": [5, -5, 3, 4, -1],
        "x": ["-0.5", "2", "$6", " ", None],
        "ok": ["1", "2", "3", "4", None],
        "d": ["12/31/2031", "2020-01-15", "2020-01-16", "", None],
    }
)
CODES = pl.DataFrame({"k": [5, 3, None], "t": ["5", "five", "3"]})

LOST_X = 'SQL reads as null 1 value of "x" that it cannot cast to '
CUT_X = 'SQL cuts the fraction off 1 value of "x", which it casts to int; cast it to double'
LOST_D = 'SQL reads as null 1 value of "d" that it cannot cast to a '
NOT_IN = "NOT IN passes over rows because of 1 null in its subquery; leave nulls out of it, or use NOT EXISTS"
SHARING = '2 rows passed only for sharing "id" with a row that the query returns; select a key, or *'


def none_where(condition):
    return f'RowCount = 0 where "{condition}"'


def zero(query):
    return f'CustomSql "{query}" = 0'


ON_STORED = [
    (none_where("x < 0"), "PASS", f"{LOST_X}an int; {CUT_X}"),
    (none_where("x * 2 > 10"), "PASS", f"{LOST_X}a number"),
    (none_where("cast(x as double) > 5"), "PASS", f"{LOST_X}a number"),
    (none_where("d > date '2030-01-01'"), "PASS", f"{LOST_D}date"),
    (none_where("year(d) > 2030"), "PASS", f"{LOST_D}date"),
    (none_where("to_date(d) > '2030-01-01'"), "PASS", f"{LOST_D}date"),
    (none_where("d + interval 1 day > '2030'"), "PASS", f"{LOST_D}timestamp"),
    (none_where("ok > 9"), "PASS", ""),
    (none_where("replace(x, '$', '') > 9.5"), "PASS", ""),
    (none_where("try_cast(x as double) > 5"), "PASS", ""),
    (none_where("try_cast(x as double) is not null and x > 5.5"), "PASS", ""),
    ('RowCount = 3 where "cast(x as int) is null"', "PASS", ""),
    (zero("select count(*) from primary p where p.x > 5.5"), "PASS", f"{LOST_X}a number"),
    (zero("select sum(x) - 1.5 from primary"), "PASS", f"{LOST_X}a number"),
    (zero("select if(max(d) > date '2030-01-01', 1, 0) from primary"), "PASS", f"{LOST_D}date"),
    (
        zero("with t as (select trim(x) as x from primary) select count(*) from t where x > 5.5"),
        "PASS",
        f"{LOST_X}a number",
    ),
    (
        zero("select count(*) from primary p join codes c on p.n = c.t where p.n < 0"),
        "PASS",
        'SQL reads as null 1 value of "t" that it cannot cast to a bigint',
    ),
    (
        zero("select count(*) from primary join (select t as n from codes) using (n) where n < 0"),
        "PASS",
        'SQL reads as null 1 value of "n" that it cannot cast to a bigint',
    ),
    (
        none_where("ok > 9.5 and exists (select 1 from (select t as ok from codes) where ok > 9.5)"),
        "PASS",
        'SQL reads as null 1 value of "ok" that it cannot cast to a number',
    ),
    (
        none_where("exists (select 1 from codes where k = n and x > 5.5)"),
        "PASS",
        f"{LOST_X}a number",
    ),
    (
        'CustomSql "select max(ok) from primary" < 5',
        "PASS",
        "the query returns text, which SQL orders by characters, so 9 is above 10",
    ),
    (none_where("n not in (select k from codes)"), "PASS", NOT_IN),
    (
        zero("with c as (select k from codes) select count(*) from primary where n not in (select * from c)"),
        "PASS",
        NOT_IN,
    ),
    ('RowCount = 3 where "n not in (select k from codes where k is not null)"', "PASS", ""),
    ('RowCount = 3 where "n not in (select k from codes where k > 0)"', "PASS", ""),
    ('RowCount = 2 where "n in (select k from codes)"', "PASS", ""),
    *(
        (f'CustomSql "{query}"', "PASS", SHARING)
        for query in ("select id from primary where n > 0", "SELECT p.ID FROM primary AS p WHERE p.n > 0;")
    ),
    ('CustomSql "select id from (select * from primary) t where n > 0"', "PASS", SHARING),
    ('CustomSql "select id from primary left join codes on n = k where n > 0"', "PASS", SHARING),
    (
        'CustomSql "select id from '
        '(select id, row_number() over (partition by id order by id) r from primary) where r = 1"',
        "PASS",
        SHARING,
    ),
    ('CustomSql "select distinct id from primary where n > 0"', "PASS", SHARING),
    ('CustomSql "select id from primary group by id having count(*) < 3"', "PASS", ""),
    ('CustomSql "select id from primary left join codes on n = k"', "PASS", ""),
    ('CustomSql "select n from (select * from primary) t where id is null or id > 0"', "PASS", ""),
]

NO_NUMBER = 'SQL reads as null 3 values of "amount" that it cannot cast to a number'
ON_FILES = [
    (none_where("amount > 100"), "PASS", NO_NUMBER),
    ('IsComplete "id" where "amount > 100"', "PASS", f"checked 0 rows: the filter keeps none; {NO_NUMBER}"),
    (zero("select count(*) from (select * from primary) where amount > 100"), "PASS", NO_NUMBER),
    (none_where("amount not like '$%' and id > 0 and amount > 100"), "PASS", ""),
    (none_where("case when code rlike '^[0-9]+$' then cast(code as int) end > 100"), "PASS", ""),
    (none_where("amount != '$6' and amount > 100"), "PASS", NO_NUMBER.replace("3", "2")),
    (none_where("code > 100"), "PASS", 'SQL reads as null 2 values of "code" that it cannot cast to a number'),
    ("RowCount = 2 where \"replace(amount, '$', '') > 100\"", "PASS", ""),
    (none_where("try_cast(amount as double) > 100"), "PASS", ""),
    ('RowCount = 3 where "cast(amount as double) is null or amount > 100"', "PASS", ""),
    *(
        (f'RowCount = {rows} where "{condition}"', "PASS", "")
        for rows, condition in [
            (1, "id not in (select k from odd)"),
            (2, "id in (select k from odd)"),
            (1, "id + 0.0 not in (select o.k from odd o where v is not null)"),
            (2, "zero not in (select k from odd)"),
            (1, "id not in (select k from odd union all select k from odd)"),
            (1, "id not in (select * from (select k from odd))"),
            (1, "(id, 'a') not in (select k, v from odd)"),
            (1, "id not in (select k from odd where length(v) <= id)"),
            (1, "mixed not in (select id from primary)"),
            (2, "mixed in (select id from primary)"),
            (3, "mixed in (select k from odd)"),
        ]
    ),
]


def files(folder):
    """Return the path of the table for `ON_FILES`, and its references."""
    text = "id,amount,code,mixed,zero\n1,$5000,ab,1.0,-0.0\n2,$6,cd,n/a,0.5\n99,$7000,7,2,1.5\n"
    return write(folder, "t.csv", text), {"odd": write(folder, "odd.csv", "k,v\n0,a\n1,a\n2,a\nn/a,a\n")}


def assert_told(result, cases):
    told = [(rule, each.outcome, each.message) for (rule, *_), each in zip(cases, result.rules, strict=True)]
    assert [each for each, case in zip(told, cases, strict=True) if each != case] == []
