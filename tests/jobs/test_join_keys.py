"""Joins of a number with text."""

import pytest

from tests.jobs import differing_types


@pytest.mark.parametrize("case", differing_types.JOINS)
def test_a_number_joins_one_spelling_of_a_code(project, case):
    differing_types.assert_join_matches(project, case, "polars")
