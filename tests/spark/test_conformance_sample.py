"""A fixed sample of the conformance cases, on a session with ANSI mode on and a zone that is not UTC."""

import pytest

from tests.conformance.run import faults
from tests.conformance.test_conformance import CASES

SAMPLE = [case for case in CASES if "valid" not in case][::12]


@pytest.mark.parametrize("case", SAMPLE, ids=[case["id"] for case in SAMPLE])
def test_case_holds_on_spark(spark, case):
    assert faults(case | {"options": case.get("options", {}) | {"engine": "spark"}}) == []
