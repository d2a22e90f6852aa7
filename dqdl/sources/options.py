"""How to read a source, where the reader's own choice is not wanted."""

from typing import ClassVar, Literal, get_args

from dqdl.common.immutables import frozen
from dqdl.common.options import Option
from dqdl.errors import SourceError

DateOrder = Literal["dmy", "mdy", "ymd"]
RaggedRows = Literal["keep", "skip", "refuse"]


@frozen
class ReadOptions:
    """The options for reading a source. None leaves a choice to the reader."""

    format: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    decimal_comma: bool | None = None
    date_order: DateOrder | None = None
    null_values: tuple[str, ...] = ()
    sheet: str | None = None
    json_path: str | None = None
    row_tag: str | None = None
    grok: str | None = None
    grok_patterns: str | None = None
    quote: str | None = None  # "" where nothing is quoted
    escape: str | None = None  # "" where a quote inside quotes is doubled
    skip_spaces: bool | None = None
    header_rows: int | None = None
    skip_footer: int | None = None
    ragged_rows: RaggedRows | None = None  # what becomes of a row with the wrong number of fields
    exact_case: bool | None = None  # whether `userId` and `userid` are two columns
    keeps_blank_rows: ClassVar[bool] = False  # such as `,,`, which spreadsheets leave behind

    def __post_init__(self) -> None:
        words = [self.null_values] if isinstance(self.null_values, str) else self.null_values or ()
        object.__setattr__(self, "null_values", tuple(map(str, words)))
        self._check_characters()
        for name, least in (("skip_lines", 0), ("skip_footer", 0), ("header_rows", 1)):
            count = getattr(self, name)
            if count is not None and (not isinstance(count, int) or count < least):
                raise _invalid(name, f"a whole number from {least} up", count)
        for name in ("header", "decimal_comma", "skip_spaces", "exact_case"):
            if getattr(self, name) not in (None, True, False):
                raise _invalid(name, "True or False", getattr(self, name))
        for name, choices in (("date_order", get_args(DateOrder)), ("ragged_rows", get_args(RaggedRows))):
            if getattr(self, name) not in (None, *choices):
                raise _invalid(name, " or ".join(choices), getattr(self, name))
        if self.header is False and self.header_rows:
            raise SourceError(f"{Option('header', False)} contradicts {Option('header_rows', self.header_rows)}")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, TypeError, ValueError):
                raise _invalid("encoding", "an encoding such as utf-8 or cp1252", self.encoding) from None

    def _check_characters(self) -> None:
        for name in ("separator", "quote", "escape"):
            mark = getattr(self, name)
            if mark is None or (mark == "" and name != "separator"):
                continue
            if not (isinstance(mark, str) and len(mark) == 1 and mark.isascii()) or mark in "\r\n\0":
                raise _invalid(name, "one ASCII character", mark)
        marks = [mark for mark in (self.separator, '"' if self.quote is None else self.quote, self.escape) if mark]
        if len(set(marks)) < len(marks):
            raise SourceError("the separator, the quote and the escape character must differ")


def _invalid(name: str, wanted: str, given: object) -> SourceError:
    return SourceError(f"{Option(name)} takes {wanted}, not {given!r}")
