"""How large a ruleset may be. Each limit is far beyond real use, and keeps what follows parsing from overflowing."""

from datetime import timedelta

MAX_CHARACTERS = 5_000_000
MAX_RULE_TOKENS = 100_000  # with each list counted as one item
MAX_DEPTH = 100  # composites, calls and arithmetic operators, one inside another
MAX_DIGITS = 400  # any double fits, written out in full
MAX_DURATION = timedelta(days=365_000)
MAX_BYTES = 2**63 - 1
MAX_COUNT = 1_000_000  # of runs in last(), and of files in a tag
MAX_MISTAKES = 50  # reported at once
