"""Delimited text as people save it.

`text` decodes the file, `dialect` splits it into fields, `layout` finds the table among them, and `body` checks
every row before Polars is let near it.
"""

from dqdl.sources.delimited.text_table import read

__all__ = ["read"]
