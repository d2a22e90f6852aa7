"""Edits on the canvas, as changes to a job's text."""

import pytest

from dqdl.errors import UsageError
from dqdl_console import forms
from dqdl_console.job_drafts import JobDraft

ONE = "  # about one\n  one:\n    input: a\n    filter: |\n      id > 0\n      # no comment\n"
TWO = "  # about two\n  two:\n    input: one\n    derive:\n      # why x\n      x: id + 1\n      y: id + 2 # why y\n"
JOB = f"# Top\nsources:\n  a: data\nsteps:\n{ONE}{TWO}\n# targets\ntargets:\n  out: {{input: two, path: o}}\n# end\n"
TRIM = {"derive": {"n": "trim(n)"}}


def test_comments_stay_with_what_is_below_them():
    assert JobDraft(JOB).text == JOB
    (draft := JobDraft(JOB)).remove("one")
    assert draft.text == JOB.replace(ONE, "").replace("input: one", "input: a")
    (draft := JobDraft(JOB)).remove("two")
    assert draft.text.split() == JOB.replace(TWO, "").replace("input: two", "input: one").split()
    (draft := JobDraft(JOB)).insert_after("one", "trim", TRIM)
    assert "trim(n)}}\n  # about two\n  two:" in draft.text


def test_a_form_changes_one_line():
    forms.apply(draft := JobDraft(JOB), draft.node("two"), {"derive": "x: id + 3\ny: id + 2"})
    assert draft.text == JOB.replace("id + 1", "id + 3")


def test_a_form_never_changes_another_node():
    draft = JobDraft("sources:\n  a: &s {path: d}\n  b: *s\n")
    with pytest.raises(UsageError, match="alias"):
        forms.apply(draft, draft.node("b"), {"path": "e"})


def test_sql_reads_its_tables_and_follows_a_new_step():
    query = "select name, a.id from a join A b on a.id = b.id where x = 'from a'"
    draft = JobDraft(f"sources: {{a: d}}\nsteps:\n  s:\n    sql: {query}\n  name: {{input: s, filter: id > 0}}\n")
    assert draft.node("s").inputs == ["a"]
    draft.insert_after("a", "trim", TRIM)
    assert draft.settings("s")["sql"] == query.replace("a join A", "trim as a join trim")


def test_a_table_that_shares_its_name_with_a_with_clause_is_an_input():
    draft = JobDraft("sources: {a: d}\nsteps: {s: {sql: with a as (select * from a) select * from a}}")
    assert draft.node("s").inputs == ["a"]
    with pytest.raises(UsageError, match="of its own"):
        draft.insert_after("a", "trim", TRIM)


def test_a_routes_groups_are_inputs():
    draft = JobDraft("sources: {a: d}\nsteps: {r: {input: a, route: {big: id > 1}}}\ntargets: {t: {input: r.big}}")
    (offered,) = (each.choices for each in forms.fields(draft, draft.node("t")) if each.name == "input")
    assert offered == ["a", "r.big", "r.default"]
    draft.insert_after("r.big", "trim", TRIM)
    assert [draft.settings(each)["input"] for each in ("trim", "t")] == ["r.big", "trim"]
    with pytest.raises(UsageError, match="another input first"):
        draft.remove("r")


@pytest.mark.parametrize("step", ["{input: {x: 1}, join: 3}", "{sql: select from}", "{sql: }", "{route: 3}", "3"])
def test_a_half_typed_step_has_a_form(step):
    draft = JobDraft(f"steps: {{s: {step}}}")
    assert forms.fields(draft, draft.node("s"))
