"""Every evaluation case, on a session with ANSI mode on and a zone that is not UTC."""

import pytest

from dqdl.engines.spark.settings import settings_changed
from tests.conformance.run import faults
from tests.conformance.test_conformance import CASES

EVALUATIONS = [case for case in CASES if "valid" not in case]
# On a few rows, compiling and planning again take half of Spark's time. One case in twelve still pays for them.
AS_IN_PRODUCTION = {case["id"] for case in EVALUATIONS[::12]}
CHEAP = {
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
}


@pytest.mark.parametrize("case", EVALUATIONS, ids=[case["id"] for case in EVALUATIONS])
def test_case_holds_on_spark(spark, case):
    with settings_changed(spark, {} if case["id"] in AS_IN_PRODUCTION else CHEAP):
        assert faults(case | {"options": case.get("options", {}) | {"engine": "spark"}}) == []
