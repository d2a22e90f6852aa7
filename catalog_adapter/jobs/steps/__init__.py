"""The transforms. Each takes tables and gives a table, and none writes to a target."""
