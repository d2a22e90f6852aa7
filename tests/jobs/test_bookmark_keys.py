"""Rows found by rising keys load once, also where keys tie, come late or are odd."""

import pytest


def grow(project, text):
    with (project.folder / "d.csv").open("a") as file:
        file.write(text)


@pytest.fixture
def dated(project):
    project.write("d.csv", "id,at\n0,2024-01-01\n1,2024-01-02\n")
    project.copying("path: out/clean", source="{path: d.csv, bookmark_keys: at}")
    return project


def test_rows_that_tie_with_the_last_key_load_once(dated):
    dated.load()
    for added, rows in (("2,2024-01-02\n", 1), ("", 0), ("2,2024-01-02\n3,2024-01-03\n", 2), ("", 0)):
        grow(dated, added)
        assert dated.load().record.loaded == rows
    assert dated.ids() == [0, 1, 2, 2, 3]


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_lookback_picks_up_late_rows(dated, from_the_start):
    def look_back():
        dated.copying("path: out/clean, key: id", source="{path: d.csv, bookmark_keys: at, lookback: 2d}")

    look_back() if from_the_start else None
    dated.load()
    grow(dated, "2,2024-01-01\n3,2023-12-01\n")
    look_back()
    assert "at least 1 row came late" in dated.refusal()  # the one that the lookback does not reach
    assert [dated.load(on_change=choice).record.loaded for choice in ("ignore", None)] == [1, 0]
    assert dated.ids() == [0, 1, 2]


def test_a_lookback_needs_a_key(dated):
    dated.copying("path: out/clean", source="{path: d.csv, bookmark_keys: at, lookback: 2d}")
    assert "needs a key in every target" in dated.command("validate")[2]


def test_a_change_to_the_last_row_does_not_double_it(project):
    project.copying("path: out/clean", source="{path: d.csv, bookmark_keys: id}")
    for text in ("1,new\n2,new\n", "1,new\n2,paid\n3,new\n"):
        project.write("d.csv", f"id,state\n{text}")
        project.load()
    assert project.ids() == [1, 2, 3]


def test_ties_that_cannot_be_told_apart_stop_the_run(dated):
    grow(dated, "2,2024-01-02\n")
    dated.load()
    dated.write("d.csv", "id,at\n1,2024-01-02\n7,2024-01-02\n")
    assert "nothing tells which" in dated.refusal()
    dated.load(on_change="reload")
    assert dated.ids() == [0, 1, 2, 7]


def test_the_order_of_an_earlier_batchs_dates_settles_a_later_ones(project):
    project.copying("path: out/clean", source="{path: in, bookmark: true}")
    for name, row in (("a", "1,13/01/2025"), ("b", "2,02/01/2025")):
        project.write(f"in/{name}.csv", f"id,day\n{row}\n")
        project.load()
    assert project.read()["day"].dt.month().to_list() == [1, 1]


@pytest.mark.parametrize(("first", "odd"), [("9", "n/a"), ("9", "010x"), ("9.5", "NaN"), ("2024-01-09", "pending")])
def test_an_odd_key_stops_the_run_and_loses_nothing(project, first, odd):
    later = "2024-01-10" if "-" in first else "10"
    project.copying("path: out/clean", source="{path: d.csv, bookmark_keys: k}")
    project.write("d.csv", f"id,k\n1,{first}\n")
    project.load()
    grow(project, f"2,{later}\n3,{odd}\n")
    assert "bookmark key" in project.refusal()
    project.write("d.csv", f"id,k\n1,{first}\n2,{later}\n")
    project.load()
    assert project.ids() == [1, 2]


@pytest.mark.parametrize(
    ("remedy", "ids"), [("mend", range(1, 9)), ("approve", range(1, 9)), ("set aside", range(3, 9))]
)
def test_halted_rows_are_not_diluted_by_later_ones(project, remedy, ids):
    project.define("""
        sources: {rows: {path: d.csv, bookmark_keys: id}}
        steps: {checked: {input: rows, check: 'Rules = [Completeness "v" > 0.7]'}}
        targets: {clean: {input: checked, path: out/clean}}
        """)
    project.write("d.csv", "id,v\n1,1\n2,\n")
    project.run()
    grow(project, "".join(f"{each},1\n" for each in range(3, 9)))
    assert (project.run().exit_status, project.files()) == (1, [])
    if remedy == "mend":
        project.write("d.csv", (project.folder / "d.csv").read_text().replace("2,\n", "2,2\n"))
    else:
        assert project.command("deliveries", f"--{remedy.replace(' ', '-')}", "1", "--reason", "known")[0] == 0
    project.load()
    assert project.ids() == list(ids)


def test_the_spelling_of_an_earlier_batch_settles_a_later_one(project):
    project.copying("path: out/clean", source="{path: in, bookmark: true}")
    for name, row in (("a", "1;1.234,50"), ("b", "2;1.200")):
        project.write(f"in/{name}.csv", f"id;total\n{row}\n")
        project.load()
    assert project.read().sort("id")["total"].to_list() == [1234.5, 1200]


def gated(project, keys, rule):
    project.define(f"""
        sources: {{rows: {{path: d.csv, bookmark_keys: {keys}}}}}
        steps: {{checked: {{input: rows, check: {{rules: 'Rules = [{rule}]', quarantine: out/rejected}}}}}}
        targets: {{clean: {{input: checked, path: out/clean}}}}
        """)


def test_halted_rows_are_not_diluted_by_later_ones_with_the_same_key(project):
    gated(project, "day", 'Completeness "v" > 0.7')
    project.write("d.csv", "id,day,v\n1,1,1\n2,1,\n")
    project.run()
    grow(project, "".join(f"{each},1,1\n" for each in range(3, 9)))
    assert (project.run().exit_status, project.files()) == (1, [])
    project.write("d.csv", (project.folder / "d.csv").read_text().replace("2,1,\n", "2,1,2\n"))
    assert [each.loaded for each in project.load().record.deliveries] == [2, 6]
    assert (project.load().record.message, project.ids()) == ("nothing new", list(range(1, 9)))


def test_a_rejected_row_with_a_far_key_hides_no_later_one(project):
    gated(project, "id", 'ColumnValues "id" < 100 labels=["on_fail"="quarantine"]')
    project.write("d.csv", "id\n10\n9999\n11\n")
    for added in ("", "12\n13\n", "", "14\n"):
        grow(project, added)
        project.load()
    assert (project.ids(), project.ids("out/rejected")) == ([10, 11, 12, 13, 14], [9999])


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("2024-01-01T10:00:00Z", "2024-01-01T10:00:00.500Z"),
        ("2024-01-01T10:00:00Z", "2024-01-01T08:00:00-05:00"),
        ("9/30/2024", "10/1/2024"),
        ("9", "10"),
    ],
)
def test_keys_in_json_strings_are_compared_as_what_they_spell(project, first, later):
    project.copying("path: out/clean", source="{path: d.jsonl, bookmark_keys: at}")
    lines = [f'{{"id": {at}, "at": "{value}"}}\n' for at, value in enumerate([first, later])]
    for count in (1, 2, 2):
        project.write("d.jsonl", "".join(lines[:count]))
        project.load()
    assert project.read().sort("id").rows() == [(0, first), (1, later)]


@pytest.mark.parametrize(
    ("first", "later", "is_loaded"),
    [
        ("9:30:00", "10:00:00", False),
        ("A9", "A10", False),
        ("2024-01-01T10:00:00.1234567Z", "2024-01-01T08:00:00.1234567-05:00", False),
        ("A09", "A10", True),
        ("0190aa", "019aaa", True),
    ],
)
def test_text_keys_that_sort_wrongly_stop_the_run(project, first, later, is_loaded):
    project.copying("path: out/clean", source="{path: d.csv, bookmark_keys: at}")
    project.write("d.csv", f"id,at\n1,{first}\n")
    project.load()
    grow(project, f"2,{later}\n")
    run = project.run()
    assert (run.record.loaded, "does not sort as" in run.record.message) == (is_loaded, not is_loaded)
