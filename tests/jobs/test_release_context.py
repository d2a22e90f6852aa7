"""A released row answers to the rest of its delivery, to the steps before its gate, and to those after it."""

import pytest

from tests.jobs.test_quarantine import Q, counts, edit, export, release

POSITIVE = f'ColumnValues "qty" > 0 {Q}'
OUTLIER = "qty > (select 3 * avg(qty) from primary)"
ORDERS = "id,qty,price\n1,-2,10\n2,1,10\n3,1,20\n"


def load(project, data, rules=POSITIVE, before=(), after=(), first="RowCount > 0", check="", target=""):
    """Run a job with the gate "first", the steps `before`, the gate "main" and the steps `after`."""
    project.write("first.dqdl", f"Rules = [{first}]")
    project.write("rules.dqdl", f"Rules = [{rules}]")
    project.write("bands.csv", "price,band\n10,low\n20,high\n30,high\n")
    project.write("in/a.csv", data)
    steps = {"first": "check: {rules: first.dqdl}", **{f"b{at}": each for at, each in enumerate(before)}}
    steps["main"] = f"check: {{rules: rules.dqdl, quarantine: out/rejected, {check}}}"
    steps |= {f"a{at}": each for at, each in enumerate(after)}
    lines, last = [], "inbox"
    for name, text in steps.items():
        inputs = f"[{last}, bands]" if "join" in text else last
        lines.append(f"  {name}: {{input: {inputs}, {text}}}")
        last = name
    lookup = ", bands: bands.csv" * any("bands" in each for each in lines)
    sources = f"sources: {{inbox: {{path: in, bookmark: true}}{lookup}}}"
    targets = f"targets: {{clean: {{input: {last}, path: out/clean, {target}}}}}"
    project.define("\n".join([sources, "steps:", *lines, targets]))
    project.load()


def mend(project, old, new):
    edit(path := export(project), old, new)
    return release(project, "--from", path)


def release_first(project):
    path = export(project)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:2]))
    return release(project, "--from", path)


SKEWED = "id,qty\n1,1\n2,1\n3,1\n4,2\n5,9999\n"


@pytest.mark.parametrize(
    "rule",
    [
        f'RowCount = 0 where "{OUTLIER}"',
        f'CustomSql "select count(*) from primary where {OUTLIER}" = 0',
        f'ColumnValues "qty" < 0 where "{OUTLIER}"',
        'CustomSql "select id from (select id, qty, avg(qty) over () as mean from primary) where qty <= 3 * mean"',
    ],
)
@pytest.mark.parametrize("after", [(), ["rename: {qty: n}"], ["filter: id > 0"]])
def test_an_outlier_is_judged_with_its_delivery(project, rule, after):
    load(project, SKEWED, f"{rule} {Q}", after=after)
    assert ("1 row still failed" in release(project), project.ids()) == (True, [1, 2, 3, 4])
    mend(project, "9999", "3")
    assert project.ids() == [1, 2, 3, 4, 5]


def test_a_rule_on_other_rows_can_be_loosened(project):
    load(project, SKEWED, f'RowCount = 0 where "{OUTLIER}" {Q}', target="mode: merge, key: id")
    project.write("rules.dqdl", f'Rules = [RowCount = 0 where "{OUTLIER.replace("3", "6")}" {Q}]')
    assert "1 row released" in release(project)


def test_a_row_may_pass_only_thanks_to_loaded_rows(project):
    rule = 'RowCount = 0 where "parent not in (select id from primary)"'
    load(project, "id,parent,qty\n1,1,1\n2,1,1\n3,2,-1\n", f"{rule}, {POSITIVE}")
    assert ("1 row released" in mend(project, ",-1,", ",1,"), project.ids()) == (True, [1, 2, 3])


@pytest.mark.parametrize("after", ["select: [id]", "derive: {qty: qty * 9999}", "filter: id > 3"])
def test_only_doubtful_rows_wait_where_the_delivery_cannot_be_had(project, after):
    rules = f'RowCount = 0 where "{OUTLIER}" {Q}, ColumnValues "id" != 6 {Q}'
    load(project, SKEWED + "6,1\n", rules, after=[after])
    output = mend(project, ",6,1,", ",7,1,")
    assert ("1 row cannot be judged by" in output, project.ids()[-2:]) == (True, [4, 7])


def test_a_reference_to_the_delivery_does_not_pass_a_row_by_being_empty(project):
    rule = f'RowCount = 0 where "{OUTLIER.replace("primary", "whole")}" {Q}'
    load(project, SKEWED, rule, check="references: {whole: inbox}")
    assert ('"whole" has no rows in a release' in release(project), project.ids()) == (True, [1, 2, 3, 4])


@pytest.mark.parametrize(
    "rule",
    [
        '((IsUnique "id") or (IsUnique "v"))',
        'UniqueValueRatio "id" = 1',
        "DuplicateRowCount = 0",
        'DuplicateRowCount "id" < 2',
        'CustomSql "select id from primary group by id having count(*) = 1"',
        'RowCount = 0 where "id in (select id from primary group by id having count(*) > 1)"',
    ],
)
def test_copies_do_not_get_through_in_two_releases(project, rule):
    load(project, "id,v\n1,a\n1,a\n2,c\n3,d\n", f"{rule} {Q}")
    assert "0 rows released" in release(project)
    assert "1 row released" in release_first(project)
    assert ("0 rows released" in release(project), project.ids()) == (True, [1, 2, 3])


@pytest.mark.parametrize(
    "before", [(), ["derive: {total: qty * price}"], ["sql: 'select id, qty from first'"], ["join: {on: [price]}"]]
)
@pytest.mark.parametrize("first", ['ColumnValues "qty" < 100', 'RowCount = 0 where "qty > 99"'])
def test_an_edit_answers_to_an_earlier_gate(project, before, first):
    load(project, ORDERS, before=before, first=first)
    assert (f"1 row still failed {first}" in mend(project, ",-2,", ",2000,"), project.ids()) == (True, [2, 3])
    assert "1 row released" in mend(project, ",-2,", ",2,")


def test_an_earlier_gate_knows_a_column_by_its_old_name(project):
    load(project, ORDERS.replace("qty", "n"), before=["rename: {n: qty}"], first='ColumnDataType "n" = "INTEGER"')
    assert "still failed ColumnDataType" in mend(project, ",-2,", ",two,")


def test_an_earlier_rule_on_a_dropped_column_holds_only_edits_to_its_others(project):
    load(project, ORDERS, before=["drop: [price]"], first='RowCount = 0 where "qty > price", IsComplete "price"')
    assert "1 row cannot be held to RowCount" in mend(project, ",-2,", ",2000,")
    project.write("rules.dqdl", 'Rules = [IsComplete "id"]')
    assert "1 row released" in mend(project, ",1,-2,", ",9,-2,")


def test_an_edit_cannot_break_an_earlier_gates_uniqueness(project):
    load(project, ORDERS + "4,1,10\n5,-3,10\n", first='IsUnique "id"')
    assert "0 rows released" in mend(project, ",1,-2,", ",2,2,")
    edit(path := export(project), ",1,-2,", ",5,2,")
    path.write_text("".join(line for line in path.read_text().splitlines(keepends=True) if ",-3," not in line))
    assert "1 row released" in release(project, "--from", path)
    assert ("0 rows released" in mend(project, ",-3,", ",3,"), project.ids()) == (True, [2, 3, 4, 5])


DERIVED = ["derive: {total: qty * price}", "derive: {tax: total / 4}"]


@pytest.mark.parametrize(
    ("before", "old", "new", "row"),
    [
        (DERIVED, ",-2,10,", ",2,10,", (1, 2, 10, 20, 5.0)),
        (DERIVED, ",-2,10,-20,", ",2,10,16,", (1, 2, 10, 16, 4.0)),
        (["join: {on: [price]}"], ",-2,10,", ",2,20,", (1, 2, 20, "high")),
        (["derive: {qty: qty * 2}"], ",-4,", ",3,", (1, 3, 10)),
        (["sql: 'select *, qty * price as total from first'"], ",-2,10,-20,", ",2,10,20,", (1, 2, 10, 20)),
        (["sql: 'select *, qty * price as total from first'"], ",-2,", ",2,", (1, 2, 10, 20)),
        (["sql: 'select *, qty is null as lacks from first'"], ",-2,", ",2,", (1, 2, 10, False)),
    ],
)
def test_what_steps_made_from_an_edited_cell_follows_it(project, before, old, new, row):
    load(project, ORDERS, before=before)
    mend(project, old, new)
    assert project.read().sort("id").row(0) == row


@pytest.mark.parametrize(
    ("before", "new", "reason"),
    [
        ([DERIVED[0], "drop: [price]"], ",2,", 'must have "total" mended too'),
        ([*DERIVED, "drop: [total]"], ",2,", 'must have "tax" mended too'),
        ([DERIVED[0], "derive: {qty: qty + 0}"], ",2,", 'must have "total" mended too'),
        (["sql: 'select * from (select *, qty * price as total from first)'"], ",2,", 'must have "total" mended too'),
        (["filter: qty < 50"], ",60,", 'would not come through "b0"'),
    ],
)
def test_an_edit_that_earlier_steps_cannot_follow_waits(project, before, new, reason):
    load(project, ORDERS, before=before)
    assert (reason in mend(project, ",-2,", new), project.ids()) == (True, [2, 3])


def test_a_lookup_does_not_overwrite_a_column_that_shares_a_name_with_it(project):
    load(
        project,
        "id,qty,price,band\n1,-2,10,low\n2,1,10,x\n3,1,20,y\n",
        before=["join: {on: [price]}", "drop: [bands_band]"],
    )
    mend(project, ",-2,10,", ",2,20,")
    assert project.read().sort("id").row(0) == (1, 2, 20, "low")


def test_what_a_query_looked_up_must_be_mended_with_its_key(project):
    load(project, ORDERS, before=["sql: 'select f.*, b.band from first f join bands b on f.price = b.price'"])
    assert 'must have "band" mended too' in mend(project, ",-2,10,", ",2,20,")
    assert "1 row released" in mend(project, ",-2,10,low", ",2,20,high")


def test_a_lookup_after_the_gate_leaves_the_delivery_whole(project):
    data = "id,qty,price\n1,1,10\n2,1,10\n3,1,10\n4,2,10\n5,9999,10\n"
    load(project, data, f'RowCount = 0 where "{OUTLIER}" {Q}', after=["join: {on: [price]}"])
    assert "1 row released" in mend(project, "9999", "3")


def test_a_recomputed_value_is_judged(project):
    load(project, ORDERS, f'{POSITIVE}, ColumnValues "total" < 100', before=DERIVED)
    assert 'still failed ColumnValues "total" < 100' in mend(project, ",-2,", ",50,")


@pytest.mark.parametrize(
    "step", ["join: {on: [price]}", "filter: price != 5", "sql: 'select id, band from main join bands using (price)'"]
)
def test_a_row_that_a_later_step_would_drop_goes_on_waiting(project, step):
    load(project, "id,qty,price\n1,-2,5\n2,1,10\n3,1,20\n4,-1,10\n", after=[step])
    project.write("rules.dqdl", 'Rules = [IsComplete "id"]')
    output = release(project)
    assert ("1 row released, 1 still waiting" in output, 'no target past the step "a0"' in output) == (True, True)
    mend(project, ",-2,5,", ",-2,10,")
    assert (project.ids(), counts(project)) == ([1, 2, 3, 4], [(4, 4, 0, 0)])


def test_dropped_rows_that_cannot_be_told_apart_are_counted(project):
    load(project, ORDERS, after=["sql: 'select id from (select id from main) where id > 1'"])
    assert "0 rows released, 1 dropped by later steps" in mend(project, ",-2,", ",2,")
