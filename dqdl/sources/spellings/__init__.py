"""The ways that numbers, dates and truth values are written as text."""
