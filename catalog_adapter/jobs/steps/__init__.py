"""The transforms. Each takes tables and gives a table, and none writes to a target.

To add one, write a function here that takes its settings, a `StepContext` and its input tables, and returns a table.
Give its settings' schema in `TRANSFORMS` in `definition/schema.py`, and any further checks of them in
`definition/steps.py`. Name it in `transforms.py`: in `KEEPING_ROWS` if it gives one row for each row, from that row
alone, and else in `_TRANSFORMS`. Released rows pass through the first kind, and through others only as
`quarantine/paths.py` allows. If it computes with a column, say so in `lineage.py`, or it counts as handing that column
on.
"""
