"""Finds the tables in a folder, in S3 or in PostgreSQL, and keeps the catalog up to date with them."""
