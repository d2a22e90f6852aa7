"""The defaults of `propose`. The command line shows them, and so this imports nothing heavy."""

from typing import Literal

Period = Literal["day", "week", "month"]

FALSE_ALARMS = 0.05  # the share of clean batches that a whole ruleset may fail
LATEST_BATCHES = 60  # how many are used of a table that is cut into batches
