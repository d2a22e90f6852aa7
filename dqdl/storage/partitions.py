"""Columns that are written in the names of folders, as `year=2024/month=01`."""

from urllib.parse import unquote

Partition = dict[str, str | None]

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_NULLS = ("", NULL_PARTITION)


def partition_of(relative_path: str) -> Partition:
    """The keys and values in the folders of a file's path below its table's root. Values stay text."""
    pairs = (folder.partition("=") for folder in relative_path.split("/")[:-1])
    return {_unescape(key): None if value in _NULLS else _unescape(value) for key, sign, value in pairs if key and sign}


def _unescape(text: str) -> str:
    return unquote(text, errors="backslashreplace")
