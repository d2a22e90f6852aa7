"""The engine that has a database server do the work. What a server would answer otherwise runs on Polars.

Each expression is written in the server's dialect, or raises `Unpushable` if the server might mean something else by
it. Where that depends on the values, as in a cast of text, the query has a guard that fails on the first doubtful one.
Either way, Polars then gets a copy of the columns and rows that the request needs, from the same snapshot.
"""
