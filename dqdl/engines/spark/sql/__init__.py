"""Users' SQL on Spark, with the meaning that it has on Polars whatever the session's settings."""
