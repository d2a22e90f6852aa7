import json
import os

import polars as pl
import pytest

from dqdl import DataQualityError


def test_bad_rows_are_quarantined_with_their_rules_and_the_rest_load(project):
    project.gated()
    project.deliver("a", 1, 2, 3, 4, bad=[2])
    run = project.load()
    rejected = project.read("out/rejected")
    assert (project.ids(), rejected["id"].to_list()) == ([1, 3, 4], [2])
    assert rejected["DataQualityRulesFail"][0][0].startswith('ColumnValues "total" > 0')
    assert rejected["DataQualityRunId"].to_list() == [run.record.id]
    assert (run.exit_status, run.record.loaded, run.record.quarantined) == (0, 3, 1)
    assert project.read().columns == ["id", "part", "total"]


def test_a_halt_writes_nothing_keeps_the_bookmark_and_is_not_retried(project):
    project.gated("path: out/clean, table: shop.clean", extra="retries: 3")
    project.write("in/a.csv", "id,part,total\n1,a,-1\n,b,2\n3,a,3\n")
    status, _, errors = project.command("run")
    assert (status, 'the gate "checked" halted' in errors) == (1, True)
    assert not (project.folder / "out").exists()
    assert project.catalog.databases() == []
    assert [run.halted for run in project.history.runs("load.checked")] == [True]
    with pytest.raises(DataQualityError, match="IsComplete"):
        project.run().raise_if_failed()
    project.deliver("a", 1, 2)
    project.load()
    assert project.ids() == [1, 2]


def test_an_operand_that_quarantines_needs_a_quarantine_too(project):
    strict = 'IsComplete "id" labels=["on_fail"="quarantine"]'
    project.write("rules.dqdl", f'Rules = [(({strict}) and (ColumnValues "id" > 0)) labels=["on_fail"="warn"]]')
    project.write("in.parquet", pl.DataFrame({"id": [1, 2, None]}))
    project.define("""
        sources: {rows: in.parquet}
        steps: {checked: {input: rows, check: rules.dqdl}}
        targets: {copy: {input: checked, path: out}}
        """)
    status, printed, errors = project.command("run")
    assert (status, "nowhere to go" in errors, project.files()) == (2, True, []), printed


def test_a_gate_on_a_side_branch_halts_every_target(project):
    project.write("in.parquet", pl.DataFrame({"id": [1]}))
    project.define("""
        sources: {rows: in.parquet}
        steps: {side: {input: rows, check: "Rules = [RowCount > 5]"}}
        targets: {copy: {input: rows, path: out}}
        """)
    assert (project.run().exit_status, project.files()) == (1, [])


@pytest.mark.parametrize(
    ("setting", "bad", "state"),
    [
        ("", [1, 2], "succeeded"),
        ("", [1, 2, 3], "halted"),
        ("max_quarantine: 10%", [1], "halted"),
        ("max_quarantine: 1", [1, 2, 3, 4], "succeeded"),
    ],
)
def test_too_large_a_share_halts(project, setting, bad, state):
    project.gated(check=setting)
    project.deliver("a", 1, 2, 3, 4, bad=bad)
    assert project.run().record.state == state


@pytest.mark.parametrize(
    ("rule", "state"),
    [
        ('ColumnValues "total" > 0 labels=["on_fail"="warn"]', "succeeded"),
        ('ColumnValues "total" > 0 with threshold > 0.5 labels=["on_fail"="quarantine"]', "succeeded"),
        ('IsComplete "nothing" labels=["on_fail"="quarantine"]', "halted"),
        ('Completeness "total" < 1 labels=["on_fail"="quarantine"]', "halted"),
    ],
)
def test_what_is_not_quarantined(project, rule, state):
    project.gated(rules=f"Rules = [{rule}]")
    project.deliver("a", 1, 2, 3, bad=[1])
    record = project.run().record
    assert (record.state, record.quarantined, record.loaded) == (state, 0, 3 if state == "succeeded" else 0)


def test_a_halted_load_cannot_pass_by_being_compared_with_itself(project):
    project.gated(rules="Rules = [RowCount > last() * 0.5]")
    project.deliver("a", *range(10))
    project.load()
    project.deliver("b", 11)
    assert [project.run().record.state for _ in range(2)] == ["halted", "halted"]


def test_rules_name_other_nodes_and_the_target_as_it_stands(project):
    project.write("parts.csv", "name,size\na,1\nb,2\n")
    project.define("""
        sources: {inbox: {path: in, bookmark: true}, parts: parts.csv}
        steps:
          checked:
            input: inbox
            check:
              references: {before: clean}
              rules: |
                Rules = [
                  ReferentialIntegrity "part" "parts.name" = 1,
                  CustomSql "select count(*) from primary where id <= (select max(id) from before)" = 0
                ]
        targets: {clean: {input: checked, path: out/clean}}
        """)
    project.deliver("a", 5, 6)
    project.load()
    project.deliver("b", 4)
    assert project.run().record.state == "halted"
    project.write("in/b.csv", "id,part,total\n7,z,1.5\n")
    assert "ReferentialIntegrity" in project.run().record.message


@pytest.mark.parametrize("target", ["format: parquet", "format: csv", "format: delta", "partition_by: part"])
def test_a_key_that_is_loaded_already_is_quarantined(project, target):
    project.gated(f"path: out/clean, {target}, key: [id, part], on_duplicate: quarantine")
    project.deliver("a", 1, 2)
    project.load()
    project.deliver("b", 2, 3, 4, 5, bad=[5])
    project.load()
    assert (project.ids(), project.ids("out/rejected")) == ([1, 2, 3, 4], [2, 5])


@pytest.mark.parametrize("second", [(2, 3), (3, 3)])
def test_by_default_a_duplicate_key_halts(project, second):
    project.gated("path: out/clean, key: id")
    project.deliver("a", 1, 2)
    project.load()
    project.deliver("b", *second)
    assert (project.run().exit_status, project.ids()) == (1, [1, 2])


def test_a_key_that_is_loaded_is_told_in_plain_words(project):
    project.gated("path: out/clean, key: id")
    project.deliver("a", 1, 2)
    project.load()
    project.deliver("b", 2, 3)
    status, output, _ = project.command("run")
    assert (status, "the key is already loaded for 1 of 2 rows" in output) == (1, True)
    assert "query" not in output
    assert "anti join" not in project.command("logs")[1]


def test_a_key_may_return_in_a_partition_that_is_overwritten(project):
    project.gated("path: out/clean, key: id, partition_by: part, mode: overwrite_partitions")
    project.deliver("a", 1, 2)
    project.load()
    project.deliver("b", 1, 3)
    project.load()
    project.write("in/c.csv", "id,part,total\n2,b,1.5\n")
    assert (project.run().exit_status, project.ids()) == (1, [1, 2, 3])


def test_a_stray_word_does_not_make_its_column_text_and_is_kept_in_quarantine(project):
    project.gated()
    project.write("in/a.csv", 'id,total\n1,"1,5"\n2,"-2,5"\n3,"3,5"\n')
    project.load()
    project.write("in/b.csv", 'id,total,note\n4,"4,5",x\n5,n/a,y\n6,"6,25",z\n')
    project.load()
    assert project.read()["total"].to_list() == [1.5, 3.5, 4.5, 6.25]
    rejected = pl.read_parquet(project.folder / "out/rejected")
    assert rejected["total"].to_list() == [-2.5, None]
    assert json.loads(rejected["DataQualityUnfitValues"][1]) == {"total": "n/a", "note": "y"}


def test_a_csv_quarantine_is_safe_in_a_spreadsheet(project):
    project.gated(quarantine="path: out/rejected, format: csv, partition_by: id")
    project.write("in/a.csv", "id,part,total\n1,=cmd(),-1\n2,b,2\n")
    project.load()
    assert project.read("out/rejected")["part"].to_list() == ["'=cmd()"]


@pytest.mark.parametrize("changes", [1, 9])
def test_a_source_that_changes_after_its_check_is_never_loaded_unchecked(project, changes):
    project.gated()
    path = project.write("in/a.parquet", pl.DataFrame({"id": [1, 2, 3], "total": [1.0, 2.0, 3.0]}))
    left = list(range(changes))

    def tamper(stage, rows):
        if stage == "writing clean" and left:
            before = path.stat()
            pl.DataFrame({"id": [1, 2, 3], "total": [1.0, -2.0 - left.pop(), 3.0]}).write_parquet(path)
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    record = project.run(progress=tamper).record
    if changes == 1:
        assert (project.ids(), project.ids("out/rejected")) == ([1, 3], [2])
    else:
        assert ("changed while the job was reading it" in record.message, project.files()) == (True, [])


def test_a_step_that_differs_each_time_is_computed_once(project):
    project.write("in.parquet", pl.DataFrame({"id": range(2000)}))
    project.write(
        "steps.py",
        """
        import polars as pl
        def shuffled(rows):
            return rows.with_columns(total=pl.col("id").shuffle() - 99)
        """,
    )
    project.write("rules.dqdl", 'Rules = [ColumnValues "total" > 0 labels=["on_fail"="quarantine"]]')
    project.define("""
        sources: {rows: in.parquet}
        steps:
          mixed: {input: rows, python: "steps.py:shuffled"}
          checked: {input: mixed, check: {rules: rules.dqdl, quarantine: out/rejected}}
        targets: {clean: {input: checked, path: out/clean}}
        """)
    project.load()
    assert project.read()["total"].min() == 1
    assert sorted(project.ids() + project.ids("out/rejected")) == list(range(2000))


def test_a_stray_word_in_the_first_load_does_not_make_its_column_text(project):
    project.write("rules.dqdl", 'Rules = [ColumnValues "total" > 0 labels=["on_fail"="quarantine"]]')
    project.write("in.csv", "id,zip,code,total\n0,00501,0,1\n1,12345,1,1.5\n2,23456,2,n/a\n3,34567,3,2\n")
    project.define("""
        sources: {rows: {path: in.csv, types: {code: string}}}
        steps:
          some: {sql: select * from rows where id > 0}
          checked: {input: some, check: {rules: rules.dqdl, quarantine: out/rejected}}
        targets: {clean: {input: checked, path: out/clean}}
        """)
    project.load()
    assert project.read().rows() == [(1, "12345", "1", 1.5), (3, "34567", "3", 2.0)]


@pytest.mark.parametrize(
    ("rule", "written"),
    [
        ("""IsComplete "id" where "part = '${part}'" """, "${part}"),
        ("""IsComplete "id" where "part = '${prat}'" """, "${prat}"),
        ("""IsComplete "id" where "part = ':part'" """, "':part'"),
        ('IsComplete "id" where "part = :part"', ":part"),
        ('CustomSql "select count(*) from primary where part = :part" = 0', ":part"),
        ('(RowCount > 0) and (ColumnValues "part" != "${part}")', "${part}"),
    ],
)
def test_a_parameter_in_a_rule_is_refused(project, rule, written):
    project.gated(extra="parameters: {part: a}", rules=f"Rules = [{rule}]")
    status, _, err = project.command("validate")
    assert (status, f"rules take no parameters, and these hold {written}" in err) == (2, True)


def test_a_rule_reads_a_parameter_from_a_column(project):
    project.deliver("a", 1, 2, bad=[2])
    project.write("rules.dqdl", """Rules = [ColumnValues "total" > 0 where "part = wanted and part != '1:part'"]""")
    project.define("""
        parameters: {part: a}
        sources: {rows: in}
        steps: {told: {input: rows, derive: {wanted: ":part"}}, checked: {input: told, check: rules.dqdl}}
        """)
    assert [project.command("run", "-p", f"part={part}")[0] for part in "ab"] == [1, 0]


def test_the_note_of_a_rule_that_passed_is_told_and_logged(project):
    project.gated(rules='Rules = [IsComplete "id" where "id > 9"]')
    project.deliver("a", 1)
    assert "checked 0 rows" in project.command("run")[1]
    assert "checked 0 rows" in project.command("logs")[1]
