"""`core.dqdl` through `dqdl.evaluate`, without the settings that the command makes: `from_python.py DATA`."""

import json
import sys
from pathlib import Path

import dqdl

result = dqdl.evaluate(sys.argv[1], Path(__file__).with_name("core.dqdl"))
print(json.dumps({"failed": sorted(rule.columns[0] for rule in result.rules if not rule.passed)}))
