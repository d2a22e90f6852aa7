"""Back-tests: a ruleset played over past batches in order, as if each had been checked when it came."""
