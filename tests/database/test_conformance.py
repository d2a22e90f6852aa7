"""Every conformance case whose tables a server can hold gives its expected result there."""

import pytest

from tests.conformance import run
from tests.conformance.test_conformance import CASES
from tests.database.tables import CannotHold, stored


def _tables(case):
    return [case["data"], *case.get("references", {}).values(), *case.get("earlier", ())]


def _has_booleans(case):
    return any("bool" in table["schema"].values() for table in _tables(case))


TYPED = [case for case in CASES if "data" in case and all(table.get("schema") for table in _tables(case))]


@pytest.mark.parametrize("case", TYPED, ids=[case["id"] for case in TYPED])
def test_case_holds(server, case, monkeypatch, tmp_path):
    if server.scheme == "mysql" and _has_booleans(case):
        pytest.skip("MariaDB has no boolean type")
    try:
        uris = {id(table): stored(server, run.load(table, tmp_path)) for table in _tables(case)}
    except CannotHold:
        pytest.skip("the server cannot hold this table")
    monkeypatch.setattr(run, "load", lambda table, folder: uris[id(table)])
    assert run.faults(case) == []
