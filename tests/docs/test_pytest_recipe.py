import re
import subprocess
import sys
from pathlib import Path

from dqdl_cli.commands.init import STARTER

ROOT = Path(__file__).parents[2]


def test_the_documented_python_runs_and_the_pytest_recipe_has_a_test_for_each_rule(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reports.md").read_text(encoding="utf-8"), re.DOTALL)
    (recipe := tmp_path / "test_orders.py").write_text("\n".join(blocks), encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", str(recipe)]
    assert (
        "10 passed, 2 xfailed"
        in subprocess.run(command, capture_output=True, text=True, cwd=STARTER, check=True).stdout
    )
