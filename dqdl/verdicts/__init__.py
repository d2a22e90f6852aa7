"""From planned rules and their measurements to what a run reports."""
