"""How to read a source, where the reader's own choice is not wanted."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the choice to the reader."""

    format: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    decimal_comma: bool | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    null_values: tuple[str, ...] = ()
    sheet: str | None = None
    json_path: str | None = None
    row_tag: str | None = None
    grok: str | None = None
    grok_patterns: str | None = None
