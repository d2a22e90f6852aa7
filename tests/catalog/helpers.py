from pathlib import Path

import polars as pl

from catalog_adapter import open_table
from catalog_adapter.catalog.definitions import parse_column


def lake(files, root="lake"):
    """Writes text, bytes or, for a dict of columns, Parquet, below the working folder."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pl.DataFrame(content).write_parquet(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(Path(root).absolute())


def columns(*written):
    return tuple(map(parse_column, written))


def schema(table):
    return {column.name: column.type for column in table.all_columns}


def rows(catalog, name, **options):
    return open_table(catalog, name, **options).typed().collect().rows()


def statuses(report):
    return {change.name.table: change.status for change in report.tables}
