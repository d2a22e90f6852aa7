"""Which format a file is in, by its content and its name."""

from __future__ import annotations

import re
from pathlib import Path, PurePosixPath

from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.sources.compression import streams
from dqdl.sources.options import ReadOptions
from dqdl.storage.failures import UnreadableError

HEAD_BYTES = 4096

TITLES = {
    "csv": "delimited text",
    "json": "JSON",
    "jsonl": "JSON Lines",
    "xml": "XML",
    "grok": "log lines",
    "parquet": "Parquet",
    "arrow": "Arrow IPC",
    "orc": "ORC",
    "avro": "Avro",
    "excel": "Excel",
    "delta": "a Delta table",
    "iceberg": "an Iceberg table",
}
_BINARY = frozenset({"parquet", "arrow", "orc", "avro", "excel"})
_SUFFIXES = {
    **{name: name for name in ("csv", "json", "jsonl", "xml", "parquet", "arrow", "orc", "avro")},
    **dict.fromkeys(("tsv", "psv", "tab"), "csv"),
    **dict.fromkeys(("ndjson", "jsonlines"), "jsonl"),
    **dict.fromkeys(("pq", "parq"), "parquet"),
    **dict.fromkeys(("arrows", "ipc", "feather"), "arrow"),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), "excel"),
}
# Text may start with PAR1 or ORC too, but has no control character so soon after.
_MAGIC = {
    "parquet": rb"PAR1.{0,16}[\0-\x08\x15]",
    "orc": rb"ORC.{0,32}[\0-\x08]",
    "arrow": rb"ARROW1\0|\xff\xff\xff\xff",
    "avro": rb"Obj\x01",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
}
_OPENINGS = {
    "json": r'(\[\s*)?\{\s*("(\\.|[^"\\])*"\s*:|\})|\[\s*\]\s*$',
    "xml": r"<(\?xml|!--|!(?i:doctype)|[A-Za-z_][\w.:-]*(\s[^<>]*)?>\s*<)",
}
_WEB_PAGE = r"(?i)<(!doctype\s+html|html[\s>])"


def chosen_format(options: ReadOptions) -> str | None:
    """Return the format that the options ask for, under its main name."""
    if options.format is None:
        return "grok" if options.grok else None
    name = str(options.format).lower()
    if name not in TITLES and name not in _SUFFIXES:
        raise SourceError(f"{Option('format')} takes one of {', '.join(TITLES)}, not {options.format!r}")
    return _SUFFIXES.get(name, name)


def named_format(file_name: str) -> str | None:
    """Return the format that a file's name suggests, as `orders.csv.gz` does."""
    path = PurePosixPath(file_name.lower())
    return _SUFFIXES.get((path.with_suffix("") if path.suffix in streams.SUFFIXES else path).suffix[1:])


def is_blank(head: bytes) -> bool:
    return len(head) < HEAD_BYTES and not head.lstrip(b"\xef\xbb\xbf\xff\xfe").strip(b" \t\r\n")


def read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def detect(head: bytes, file_name: str, options: ReadOptions) -> str:
    """Return the format of a file that starts with these bytes, once it is decompressed."""
    _refuse_containers(head, file_name)
    chosen = chosen_format(options)
    expected = chosen or named_format(file_name)
    found = next((name for name, magic in _MAGIC.items() if re.match(magic, head, re.DOTALL)), None)
    if expected in _BINARY and found is None and head.startswith((b"PAR1", b"ORC")):
        return expected  # its reader will say what is wrong
    if found is None and (chosen is None or chosen in _BINARY):
        # Without NUL bytes and a byte-order mark, UTF-16 opens as UTF-8 does.
        text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").lstrip().decode("latin-1")
        if re.match(_WEB_PAGE, text) and expected != "xml":
            raise UnreadableError("it is a web page, not data")
        found = next((name for name, opening in _OPENINGS.items() if re.match(opening, text)), None)
    if expected is None:
        return found or "csv"
    if found == expected or (found, expected) == ("json", "jsonl") or (found is None and expected not in _BINARY):
        return expected
    claim = f"{'the options say' if chosen else 'its name says'} {TITLES[expected]}"
    if found is None:
        raise UnreadableError(f"{claim}, but its content is not: it is damaged, or needs another {Option('format')}")
    raise UnreadableError(f"{claim}, but its content is {TITLES[found]}; read it with {Option('format', found)}")


def _refuse_containers(head: bytes, file_name: str) -> None:
    if head.startswith(b"SQLite format 3\0"):
        raise UnreadableError(f"it is a SQLite database; name a table, as in sqlite:///{file_name}?table=NAME")
    if head[8:12] == b"DUCK" and b"\0" in head[12:20]:
        raise UnreadableError(f"it is a DuckDB database; name a table, as in duckdb:///{file_name}?table=NAME")
    is_zip = head.startswith(b"PK") and file_name.lower().endswith(".zip")
    if is_zip or head[257:263] in (b"ustar\0", b"ustar ") or streams.codec_of(head):
        raise UnreadableError("it is an archive; unpack it first")
