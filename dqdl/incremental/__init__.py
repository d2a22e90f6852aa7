"""Checks that measure only new and changed files, and take the other files' states from a cache.

A stale state would pass bad data, so whatever is not proved reusable is measured on the whole table, as in any check.
"""
