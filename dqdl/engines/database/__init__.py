"""The engine that has a database server do the work. What a server would answer otherwise runs on Polars."""
