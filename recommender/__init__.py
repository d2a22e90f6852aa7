"""Profile a table and propose rules for it."""
