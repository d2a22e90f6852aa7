from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.segments.cases import RULES, assert_as_a_run_for_each, keys, tables


@settings(max_examples=2, deadline=None, derandomize=True, phases=[Phase.generate])
@given(tables.filter(lambda table: table.height > 5), keys, st.permutations(RULES))
def test_by_on_spark_equals_one_run_for_each_segment(spark, table, by, rules):
    assert_as_a_run_for_each(table, by, rules[:9], engine="spark")
