from hypothesis import given, settings
from hypothesis import strategies as st

from tests.segments.cases import RULES, assert_as_a_run_for_each, keys, tables


@settings(max_examples=6, deadline=None)
@given(
    tables,
    keys,
    st.permutations(RULES),
    st.sampled_from(["column", "row"]),
    st.sampled_from(["passed", "skipped"]),
)
def test_by_equals_one_run_for_each_segment(table, by, rules, composite, filtered_rows):
    assert_as_a_run_for_each(table, by, rules, composite=composite, filtered_rows=filtered_rows)
