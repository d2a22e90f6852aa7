import pytest

from tests.jobs import differing_types
from tests.jobs.project import Project


@pytest.fixture
def project(spark, tmp_path, capsys):
    return Project(tmp_path, capsys)


@pytest.mark.parametrize("case", differing_types.UNIONS)
def test_a_union_changes_no_value(project, case):
    differing_types.assert_union_keeps_values(project, case, "spark")


@pytest.mark.parametrize("case", differing_types.JOINS)
def test_a_number_joins_one_spelling_of_a_code(project, case):
    differing_types.assert_join_matches(project, case, "spark")
