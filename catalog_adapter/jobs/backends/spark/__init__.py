"""Rows on a cluster: Spark reads, joins and judges them, and Polars casts and writes each partition where it lies."""
