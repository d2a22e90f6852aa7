"""Small inputs that are easy to misread in silence. `cases.json` has the trap in each, and the right verdicts."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent / "checks"
CASES = json.loads((ROOT / "cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", CASES)
def test_a_check_gives_the_right_verdicts(name):
    """Where a case `may_stop`, a refusal or an ERROR is right too."""
    right, may_stop = CASES[name]["right"], CASES[name]["may_stop"]
    (data,) = (ROOT / name).glob("data*")
    command = [sys.executable, "-m", "dqdl_cli", "check", data, "--rules", ROOT / name / "rules.dqdl"]
    done = subprocess.run([*command, "--format", "json"], capture_output=True, text=True)
    assert "panicked" not in done.stderr
    assert "Traceback" not in done.stderr
    if done.returncode == 2 and not done.stdout:
        assert may_stop, done.stderr
        assert data.name in done.stderr
        return
    verdicts = [rule["Result"] for rule in json.loads(done.stdout)["RuleResults"]]
    pairs = zip(verdicts, right, strict=True)
    assert [wanted if may_stop and verdict == "ERROR" else verdict for verdict, wanted in pairs] == right
