"""Steps that would need the rows of other deliveries."""

import pytest

SOURCES = "sources: {a: {path: in/a, bookmark: true}, b: {path: in/b, bookmark: true}, whole: in/whole}"
BLOCKED = 'CustomSql "select count(*) from primary where id in (select id from other)" = 0'


def assert_verdict(project, is_refused):
    status, _, errors = project.command("validate")
    assert (status, "deliveries_pair_up" in errors) == (2 * is_refused, is_refused), errors
    project.define(f"{project.file.read_text()}\ndeliveries_pair_up: true")
    assert project.command("validate")[0] == 0


def define_gate(project, rule, checked, reference):
    project.write("rules.dqdl", f"Rules = [{rule}]")
    project.define(f"""
        {SOURCES}
        steps:
          slim: {{input: b, select: id}}
          both: {{input: [a, b], union: all}}
          gate: {{input: {checked}, check: {{rules: rules.dqdl, references: {{Other: {reference}}}}}}}
        targets: {{clean: {{input: gate, path: out/clean}}, list: {{input: b, path: out/list}}}}
        """)


@pytest.mark.parametrize(
    ("rule", "checked", "reference", "is_refused"),
    [
        (BLOCKED, "a", "b", True),
        (BLOCKED, "a", "slim", True),
        (BLOCKED, "a", "both", True),
        (BLOCKED, "whole", "b", True),
        ('ReferentialIntegrity "id" "Other.id" = 1', "a", "b", True),
        ('ReferentialIntegrity "id" "b.id" = 1', "a", "whole", True),
        ('DatasetMatch "other" "id" = 1', "a", "b", True),
        ('RowCount = 0 where "id in (select id from other)"', "a", "b", True),
        (BLOCKED, "b", "slim", False),
        ('CustomSql "select sum(total) - (select sum(total) from other) from primary" = 0', "a", "b", False),
        (BLOCKED, "both", "b", False),
        (BLOCKED, "a", "whole", False),
        (BLOCKED, "a", "list", False),
        (BLOCKED, "a", "b.table", False),
        ('SchemaMatch "other" = 1, AggregateMatch "sum(total)" "sum(other.total)" = 1', "a", "b", False),
    ],
)
def test_a_reference_to_another_bookmark_is_refused(project, rule, checked, reference, is_refused):
    define_gate(project, rule, checked, reference)
    assert_verdict(project, is_refused)


def test_a_reference_that_pairs_up_is_waited_for(project):
    define_gate(project, BLOCKED, "a", "b")
    project.define(f"{project.file.read_text()}\ndeliveries_pair_up: true")
    project.deliver("whole/1", 9)
    project.deliver("a/1", 1)
    project.deliver("b/1", 2)
    project.load()
    project.deliver("a/2", 3)
    assert 'waits to pair up with "b"' in project.command("run")[1]
    project.deliver("b/2", 3)
    assert (project.run().record.state, project.ids()) == ("halted", [1])


def test_a_second_source_gives_a_gate_the_whole_list(project):
    define_gate(project, BLOCKED, "a", "whole")
    project.define(project.file.read_text().replace("in/whole", "in/b"))
    project.deliver("a/1", 1)
    project.deliver("b/1", 2)
    project.load()
    project.deliver("a/2", 2)
    assert (project.run().record.state, project.ids(), project.ids("out/list")) == ("halted", [1], [2])


SUM = "input: inbox, aggregate: {group_by: id, columns: {total: sum(total)}}"


def define_totals(project, step=SUM, target="path: out/t"):
    project.write("shops.csv", "id,size\n1,5\n2,6\n")
    project.define(f"""
        sources: {{inbox: {{path: in, bookmark: true, on_change: replace}}, shops: shops.csv}}
        steps: {{totals: {{{step}}}}}
        targets: {{t: {{input: totals, {target}, mode: merge, key: id}}}}
        """)
    project.write("in/a.csv", "id,total\n1,100\n1,200\n")
    project.load()
    project.write("in/b.csv", "id,total\n2,5\n")
    project.load()


def totals(project, location="out/t"):
    return dict(project.read(location).select("id", "total").rows())


@pytest.mark.parametrize("target", ["parquet", "delta", "postgres"], indirect=True)
def test_a_partial_total_does_not_replace_a_loaded_one(project, target):
    keys, location = target
    define_totals(project, target=keys)
    project.write("in/c.csv", "id,total\n1,1\n3,7\n")
    assert '"totals" aggregates only this delivery' in project.refusal()
    assert totals(project, location) == {1: 300, 2: 5}
    assert project.command("run", "--confirm-overwrite")[0] == 0
    assert totals(project, location) == {1: 1, 2: 5, 3: 7}


def test_a_late_part_can_join_its_delivery(project):
    define_totals(project)
    project.write("in/c.csv", "id,total\n1,1\n")
    assert "--join" in project.refusal()
    assert project.command("deliveries", "--join", "c.csv", "--into", "1")[0] == 0
    project.load()
    assert totals(project) == {1: 301, 2: 5}


def test_without_its_bookmark_a_source_gives_whole_totals(project):
    define_totals(project)
    project.write("in/c.csv", "id,total\n1,1\n")
    project.refusal()
    project.define(project.file.read_text().replace(", bookmark: true, on_change: replace", ""))
    project.load()
    assert totals(project) == {1: 301, 2: 5}


@pytest.mark.parametrize(("name", "own", "other"), [("a", 1, 2), ("b", 2, 1)])
def test_a_correction_may_replace_only_its_own_totals(project, name, own, other):
    define_totals(project)
    project.write(f"in/{name}.csv", f"id,total\n{own},40\n{own},2\n")
    project.load()
    assert totals(project)[own] == 42
    project.write(f"in/{name}.csv", f"id,total\n{own},42\n{other},1\n")
    assert "aggregates only this delivery" in project.refusal()


@pytest.mark.parametrize(
    ("step", "state"),
    [
        ("input: inbox, aggregate: {group_by: id, columns: {total: count(*) + 1}}", "failed"),
        ("sql: 'with c as (select * from inbox) select id, avg(total) total from c group by id'", "failed"),
        ("input: inbox, aggregate: {group_by: id, columns: {total: max(total)}}", "succeeded"),
        (
            "sql: 'select * from inbox join (select id, sum(size) s from shops group by id) using (id) limit 1'",
            "succeeded",
        ),
        ("sql: 'select i.id, sum(s.size) n from inbox i join shops s on i.id = s.id group by i.id'", "succeeded"),
        ("sql: 'select i.id, sum(i.total) n from inbox i join shops s on i.id = s.id group by i.id'", "failed"),
        ("sql: 'select *, count(*) over () n from inbox limit 1'", "succeeded"),
        ("sql: select * from inbox where total >= (select avg(total) from inbox)", "succeeded"),
    ],
)
def test_only_totals_of_new_rows_stop_a_merge(project, step, state):
    define_totals(project, step)
    project.write("in/c.csv", "id,total\n1,900\n")
    assert project.run().record.state == state
