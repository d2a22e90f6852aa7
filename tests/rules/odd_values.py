"""Columns, odd values and rules, for the tests that one odd value changes no other row's outcome."""

NUMBERS = [
    "v < 0",
    "v > 1000000",
    "v = 1",
    "v = '1'",
    "v != 0.75",
    "v <=> 1",
    "v between -1 and 1",
    "v in (1, 3000000000)",
    "v not in ('1', '1.0', '0.75')",
    "v != 'n/a'",
    "v in (1, 'n/a')",
    "v < cap",
    "v = cap",
    "v is null",
    "v is not null",
    "abs(v) * 2 > 1",
    "coalesce(v, 0) >= 0",
    "coalesce(v, '') = '1'",
    "nullif(v, 'n/a') < 0",
    "cast(v as int) = 0",
    "try_cast(v as decimal(12,2)) < 0",
    "cast(v as string) = '1.0'",
    "v like '%0'",
    "coalesce(v, '0') < 0",
    "length(v) > 2",
    "concat(v, 'x') rlike '^1'",
    "case v when 1 then true else false end",
    "if(v > 0, v, -v) < 1",
    "greatest(v, 0) = 0",
    "typeof(v) = 'string'",
    "v = (select max(v) from primary)",
    "v > (select avg(v) from primary)",
    "cap in (select v from primary)",
    "v in (select cap from primary)",
    "v in (select v from primary group by v having count(*) > 1)",
    "exists (select 1 from primary p where p.v = primary.v and p.id != primary.id)",
    "id in (select id from (select id, count(*) over (partition by v) n from primary) where n > 1)",
    "id in (select id from (select id, v as w from primary) where w < 0 or w like '1%')",
    "id in (select min(id) from primary group by v + 1)",
    "cap + 0.5 < (select sum(w) from (select distinct v w from primary))",
]
DATES = [
    "v < '2021-06-01'",
    "v = '2021-05-31'",
    "v in ('2021-05-31', 'pending')",
    "v != 'pending'",
    "v is null",
    "year(v) = 2021",
    "to_date(v) = date '2021-05-31'",
    "datediff(v, '2021-01-01') > 200",
    "v like '%21'",
    "v = (select min(v) from primary)",
    "v in (select v from primary group by v having count(*) > 1)",
]
TRUTHS = ["v", "not v", "v = true", "v is null", "v = 'true'", "v is not true"]
ANY = [
    'IsComplete "v"',
    'IsUnique "v"',
    'IsPrimaryKey "v"',
    'Uniqueness "v" "cap" > 0.5',
    'ColumnValues "v" != EMPTY',
    'ColumnValues "v" in ["1", "true", "5/31/2021"]',
    'ColumnValues "v" > 0',
    'ColumnValues "v" not in [1, 9007199254740992]',
    'ColumnValues "v" >= "2021-05-31 12:00:00"',
    'ColumnLength "v" < 4',
    'ColumnDataType "v" = "INTEGER"',
    'DataFreshness "v" < 1000 days',
    'ReferentialIntegrity "v" "clean.v" = 1',
    'ReferentialIntegrity "cap" "same.v" = 1',
    'ReferentialIntegrity "v" "same.v" = 1',
    'DatasetMatch "clean" "id" = 1',
    'CustomSql "select v from primary where cap > 0"',
]
COLUMNS = {
    "whole": (["1", "-7", "3000000000", "9007199254740993", "10", ""], NUMBERS),
    "points": (["1", "1.0", "-0.50", "0.75", "3000000000", "-0.0", "0", ""], NUMBERS),
    "commas": (["1", "1,0", "-0,50", "0,75", "1.234,5", ""], NUMBERS),
    "iso": (["2021-05-31", "2021-5-31", "2022-01-02", ""], DATES),
    "slashes": (["5/31/2021", "05/31/2021", "1/22/2022", ""], DATES),
    "times": (["2021-05-31 17:05:00", "2021-05-31T17:05:00Z", "2022-01-02 00:00:00", ""], DATES),
    "truths": (["true", "TRUE", "false", ""], TRUTHS),
}
ODD = ["n/a", "oops", "$12", "NaN", "#DIV/0!", "1e999", "2021-02-30", "7" * 50]


def rules_for(conditions):
    return [*ANY, *(f'CustomSql "select * from primary where {each}"' for each in conditions)]


def text_of(values):
    return "id;v;cap\n" + "".join(f"{place};{value};{place % 2}\n" for place, value in values)


def outcomes_by_row(rows):
    """For each id, the rules that its row passed."""
    return {row["id"]: set(row["DataQualityRulesPass"]) for row in rows.collect().to_dicts()}
