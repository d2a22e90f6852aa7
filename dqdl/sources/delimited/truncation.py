"""Signs at the end of a file that its export did not finish."""

from __future__ import annotations

import re

from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.errors import SourceError
from dqdl.sources.delimited.footer import MAX_FOOTER_ROWS, ROW_COUNT, is_totals
from dqdl.sources.delimited.layout import Layout
from dqdl.sources.delimited.rows import Row
from dqdl.sources.options import ReadOptions

_LONGEST_LINE = 300  # that is searched
_TELLING_ROWS = 20  # whose last values all have one form
_WHOLE_PART = re.compile(r"^[-+]?9+(?=(?:[.,]9*)?$)")
_PREFIX = r"[-*#!\s]*(?:\[?[0-9]{4}-[0-9T:.,+/ -]{5,30}(?:Z|[A-Z]{3,4})?\]? +(?:\[[0-9]+\] +)?)?(?:[a-z/][^\s,]*: +)?"
_ERROR = re.compile(
    _PREFIX + r"(?:"
    r"(?i:(?:(?:fatal|sql|query|odbc|internal|unexpected|php fatal) )?error|fatal|panic|exception|fehler)"
    r"(?: ?:(?!\s*(?:±|\+/?-|[0-9.]+ ?%))| [\[(]?[0-9]{3}| (?:at|on|near) line [0-9]| code\b|[.!]*$)"
    r"|(?:ERROR|FATAL|CRITICAL|SEVERE)(?: [-\[(]| [A-Z][a-z])|ERROR (?!bars|margins?)[a-z]|\[(?i:error|fatal)\]"
    r"|(?:ORA|SP2|TNS|PLS)-[0-9]{4,5}\b|SQL[0-9]{4,5}[NC]\b|SQLSTATE\b|SQLState ?=|Msg [0-9]+,\s*Level\b"
    r"|Sqlcmd: Error|HResult 0x|Traceback \(most recent call|Exception in thread|(?i:unhandled exception)"
    r"|Caused by: \w+\."
    r"|(?:\w+\.)*[A-Z]\w*[a-zA-Z](?<!Standard)(?:Error|Exception)(?::|$)|(?:[a-z]\w*\.)+errors\.\w+:"
    r"|(?:Binder|Catalog|Conversion|IO|Parser|Runtime|Out of Memory) [Ee]rror:|Error in \S.* : |Execution halted"
    r"|(?:Killed|Terminated|Aborted|Segmentation fault)(?: \(core dumped\)|: [0-9]+)$|Segmentation fault$"
    r"|(?i:an (?:unexpected )?error (?:has )?occurred|server closed the connection|connection to server was lost)"
    r")"
)
_DETAIL = re.compile(r"(?:CONTEXT|DETAIL|HINT|STATEMENT|LINE [0-9]+):|File \"|at \w+\.|Transaction \(Process")
_MILLISECONDS = re.compile(r"[0-9-]{10} [0-9:]{8},[0-9]{3} ")  # as logs have them
_LOG_LEVEL = re.compile(_PREFIX + r"\[?(?:INFO|DEBUG|WARN|WARNING|NOTICE|LOG)\b")


def require_no_error(name: str, rows: list[Row], footer_at: int, layout: Layout) -> None:
    """Refuse a file that ends in a program's error. `rows` are its last, and its footer starts at `footer_at`."""
    filled = [at for at, row in enumerate(rows) if not row.is_blank]
    for place, at in list(enumerate(filled))[-MAX_FOOTER_ROWS:]:
        row = rows[at]
        if not _ERROR.match(_text(row)):
            continue
        is_last = all(map(_goes_on, rows[at + 1 : footer_at]))
        above = [rows[each] for each in filled[:place]]
        if at >= footer_at or len(row.fields) < layout.shortest or (is_last and _stands_out(row, above, layout)):
            count = len(filled) - min(place, sum(each < footer_at for each in filled))
            fits = at < footer_at and len(row.fields) == layout.width
            raise SourceError(
                f"{name}, line {row.line:,}: this reads as a program's error, so the export may have been cut short; "
                f"if the table is whole, leave the line out with {Option('skip_footer', count)}"
                + (f", or keep it as a row with {Option('skip_footer', 0)}" if fits else "")
            )


def _goes_on(row: Row) -> bool:
    """Whether it could be a further line of an error above it."""
    return row.is_blank or row.fields[0][:1].isspace() or bool(_DETAIL.match(_text(row)) or _ERROR.match(_text(row)))


def _stands_out(row: Row, above: list[Row], layout: Layout) -> bool:
    """Whether the row is an error and not data. In a table of messages, or as a bare word, such text is a value."""
    is_one_text = (
        (len(row.values) == 1 and bool(row.fields[0])) or row.is_prose or bool(_MILLISECONDS.match(_text(row)))
    )
    is_value = 0 not in layout.shape.looks and " " not in row.fields[0].strip()
    return (
        is_one_text
        and not is_value
        and not any(_ERROR.match(text) or _LOG_LEVEL.match(text) for text in map(_text, above))
    )


def _text(row: Row) -> str:
    return ",".join(row.fields[: row.extent]).strip()[:_LONGEST_LINE]


def require_whole_value(name: str, rows: list[Row]) -> None:
    """Refuse a file that stops part of the way through a value. `rows` are its last, with no line break after them."""
    if len(rows) <= _TELLING_ROWS or not (last := rows[-1]).values:
        return
    above = [row.fields[-1] for row in rows[:-1] if len(row.fields) == len(last.fields) and row.fields[-1]]
    if len(above) < _TELLING_ROWS or len(forms := set(map(_form, above))) > 1:
        return
    usual, found = forms.pop(), _form(last.fields[-1])
    if found and found != usual and usual.startswith(found):
        raise SourceError(
            f"{name}, line {last.line:,}: the file stops in a value that is shorter than those above it, so it may "
            f"have been cut short; if it is whole, end it with a line break or give {Option('skip_footer', 0)}"
        )


def _form(value: str) -> str:
    """Return the value with each digit as 9, and a number's whole part as one digit."""
    return _WHOLE_PART.sub("9", re.sub("[0-9]", "9", value.strip()))


def stated_count(footer: list[Row]) -> int | None:
    """Return the number of rows, as a database's client prints it below a result.

    Several may be those of other statements.
    """
    counts = [found[1] or found[2] for row in footer if (found := ROW_COUNT.fullmatch(_text(row)))]
    return int(counts[0].replace(",", "")) if len(counts) == 1 else None


def require_count(
    name: str, stated: int | None, rows: int, skipped: int, last: Row | None, options: ReadOptions
) -> None:
    """Refuse a footer's count that is not the table's.

    It may include `skipped` rows and lines that the user skips, and omit a `last` one of totals.
    """
    if stated is None or options.skip_footer is not None:
        return
    if not rows - bool(last and is_totals(last)) <= stated <= rows + skipped + (options.skip_lines or 0):
        raise SourceError(
            f"{name} has {counted(rows, 'row')}, but the line below them counts {stated:,}; "
            f"if the first row is no header, give {Option('header', False)}; "
            f"if the table is whole, give the number of lines below it as {Option('skip_footer')}"
        )
