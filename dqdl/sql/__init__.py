"""Spark SQL in `where` and CustomSql."""
