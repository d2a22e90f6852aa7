"""A file of one row that comes again stops the run, unless it is another day's total."""

import pytest


def send_twice(project, text, first, second):
    project.copying("path: out/clean", source="{path: in, bookmark: true}")
    project.write(f"in/{first}.csv", text)
    project.load()
    project.write(f"in/{second}.csv", text)
    return project.run().record


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("id,total\n1,5\n", "a", "b"),
        ("orderId,total\n1,5\n", "2025-03-01", "2025-03-02"),
        ("order,total\nA17,5\n", "2025-03-01", "2025-03-02"),
        ("day,total\n2025-03-01,5\n", "2025-03-01", "2025-03-02"),
        ("shop,total\nOslo,5\n", "2025-03-01", "2025-03-01_resent"),
        ("shop,total\nOslo,5\n", "totals", "again"),
    ],
)
def test_a_row_that_is_sent_again_is_loaded_once(project, text, first, second):
    assert "has the same bytes" in send_twice(project, text, first, second).message
    project.load(on_change="ignore")
    assert project.read().height == 1


def test_a_days_total_may_be_that_of_another_day(project):
    assert send_twice(project, "shop,total\nOslo,5\n", "2025-03-01", "2025-03-02").loaded == 1
    project.write("in/2025-03-01_resent.csv", "shop,total\nOslo,5\n")
    assert "same bytes as in/2025-03-01.csv" in project.refusal()


def test_a_lone_row_among_longer_files_is_no_total(project):
    project.write("in/2025-02-28.csv", "shop,total\nOslo,1\nBern,2\n")
    assert "has the same bytes" in send_twice(project, "shop,total\nOslo,5\n", "2025-03-01", "2025-03-02").message
