"""Compressed files, and the limit on their expansion."""
