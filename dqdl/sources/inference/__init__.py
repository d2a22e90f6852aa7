"""Infers the types and formats of columns in files that have none."""
