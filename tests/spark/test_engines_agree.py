"""Random tables and rulesets give the same verdicts, metrics, evidence and row outcomes on both engines.

DQDL_SPARK_EXAMPLES=200 tries that many fresh examples, in place of a fixed few.
"""

import os

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.random_rules import RULES, tables
from tests.spark.twins import assert_alike

EXAMPLES = int(os.environ.get("DQDL_SPARK_EXAMPLES", "6"))


# An example costs seconds, so a failing one is not shrunk; its message names the rule.
@settings(max_examples=EXAMPLES, phases=[Phase.generate], derandomize="DQDL_SPARK_EXAMPLES" not in os.environ)
@given(tables(), tables(), st.lists(RULES, min_size=15, max_size=15), st.sampled_from(["column", "row"]))
def test_the_engines_agree(spark, table, other, rules, composite):
    assert_alike(table, rules, references={"other": other}, composite=composite)
