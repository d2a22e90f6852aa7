"""XML, with one element for each row. Its attributes and child elements are the columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from dqdl.common.charsets import is_code_page_guess
from dqdl.common.imports import needs_extra
from dqdl.common.names import listed
from dqdl.common.options import Option
from dqdl.sources.formats.json_paths import is_envelope
from dqdl.sources.options import ReadOptions
from dqdl.sources.python_rows import batched, tabulate
from dqdl.sources.table import Table
from dqdl.storage.failures import UnreadableError

with needs_extra("formats", "reading XML"):
    from lxml import etree

MAX_ROW_ELEMENTS = 1_000_000
TEXT_FIELD = "_VALUE"  # the text of an element that has attributes or children too
_SCHEMA_INSTANCE = "{http://www.w3.org/2001/XMLSchema-instance}"  # its attributes, such as xsi:nil, are no data


def read(path: Path, name: str, options: ReadOptions) -> Table:
    tag = (options.row_tag or _find_row_tag(path, options)).rpartition(":")[2]
    layout = _Layout()
    for row in _rows(path, tag, options):
        layout.see(row)
    stored, notes = tabulate(lambda _: batched(map(layout.record, _rows(path, tag, options))))
    schema = stored.collect_schema()
    text_columns = frozenset(column for column, dtype in schema.items() if not dtype.is_nested())
    frame = stored.cast({pl.Null: pl.String})
    notes = (f"read each <{tag}> element as a row", *_on_nested_texts(schema), *notes) if tag else ()
    return Table(name, frame, text_columns, replace(options, row_tag=tag or None), notes=notes)


def _on_nested_texts(schema: pl.Schema) -> Iterator[str]:
    """One row's attribute or repeat changes what a rule on the column means in every row."""
    if lists := [name for name, dtype in schema.items() if dtype == pl.List(pl.String)]:
        yield f"lists, as some row repeats the element: {listed(lists)}"
    structs = ((name, dtype) for name, dtype in schema.items() if isinstance(dtype, pl.Struct))
    if texts := [f"{name}.{TEXT_FIELD}" for name, dtype in structs if TEXT_FIELD in dtype.to_schema()]:
        yield f"an element with attributes is a struct, so a rule on its text must name {listed(texts)}"


@dataclass
class _Layout:
    """What the elements at one place have held. A child that is repeated in any row is a list in every row."""

    attributes: dict[str, None] = field(default_factory=dict)
    children: dict[str, _Layout] = field(default_factory=dict)
    is_repeated: bool = False

    def see(self, element: Any) -> None:
        self.attributes.update(dict.fromkeys(_attributes(element)))
        met = set()
        for child in element:
            tag = _local(child.tag)
            if tag not in self.children:
                self.children[tag] = _Layout()
            self.children[tag].is_repeated |= tag in met
            met.add(tag)
            if len(child) or child.attrib:
                self.children[tag].see(child)

    def record(self, element: Any) -> dict[str, Any]:
        record: dict[str, Any] = {
            f"_{name}" if name in self.children else name: value or None for name, value in _attributes(element).items()
        }
        for child in element:
            tag = _local(child.tag)
            layout = self.children[tag]
            value = (layout.record(child) or None) if layout.attributes or layout.children else _text(child)
            if layout.is_repeated:
                record.setdefault(tag, []).append(value)
            else:
                record[tag] = value
        # Or one row's second <email> would make every other row's empty one a value.
        record |= {tag: None for tag, each in record.items() if isinstance(each, list) and not any(each)}
        if (text := _text(element)) and not text.isspace():
            record[TEXT_FIELD] = text
        return record


def _attributes(element: Any) -> dict[str, str]:
    """Return an element's attributes by local name, unless two namespaces share one."""
    named: dict[str, str] = {}
    for name, value in element.items():
        if not name.startswith(_SCHEMA_INSTANCE):
            named[name if _local(name) in named else _local(name)] = value
    return named


def _text(element: Any) -> str | None:
    text: str = (element.text or "") + "".join(child.tail or "" for child in element) if len(element) else element.text
    # Text that starts on a line of its own has been indented by whatever wrote the file.
    return (text.strip() if text and text[0] == "\n" else text) or None


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _rows(path: Path, tag: str, options: ReadOptions) -> Iterator[Any]:
    """Yield the outermost elements with this tag. Each is let go once the next is asked for."""
    open_rows = rows = others = held = 0
    for event, element in _events(path, options):
        is_row = _local(element.tag) == tag
        if event == "start":
            open_rows += is_row
            if open_rows and (held := held + 1) > MAX_ROW_ELEMENTS:
                raise UnreadableError(f"a row has more elements than the limit of {MAX_ROW_ELEMENTS:,}")
            continue
        open_rows -= is_row
        if not open_rows:
            rows, others, held = rows + is_row, others + (not is_row), 0
            if is_row:
                yield element
            _release(element)
    if not rows and others > 1:
        raise UnreadableError(f"there is no <{tag}> element; name the element of a row with {Option('row_tag')}")


def _find_row_tag(path: Path, options: ReadOptions) -> str:
    """Return the tag of the root's children, if they are alike and are not themselves a wrapper of rows."""
    levels: list[Counter[str]] = [Counter() for _ in range(4)]
    depth = 0
    attributes: dict[str, str] = {}
    for event, element in _events(path, options):
        depth += 1 if event == "start" else -1
        if event == "end":
            attributes = attributes if depth else _attributes(element)
            if depth < len(levels):
                levels[depth][_local(element.tag)] += 1
            _release(element)
    root, children, grandchildren, _ = levels
    fields = [each for each in attributes.items() if each[0] not in ("version", "lang")]  # which any document may have
    is_record = not is_envelope(fields, next(iter(root)), children.total())
    if is_record and children:
        raise UnreadableError(
            f"its root has attributes of its own; to read it as one row, give {Option('row_tag', next(iter(root)))}; "
            f"to read the elements in it, {Option('row_tag', children.most_common(1)[0][0])}"
        )
    if not children:
        return next(iter(root)) if is_record else ""
    if len(children) == 1 and (children.total() > 1 or grandchildren.total() == len(grandchildren)):
        return next(iter(children))
    tags = dict.fromkeys(tag for level in levels[1:] for tag, _ in level.most_common(2))
    raise UnreadableError(f"name the element of a row with {Option('row_tag')}; it has {listed(list(tags))}")


def _events(path: Path, options: ReadOptions) -> Iterator[tuple[str, Any]]:
    """Yield the parser's events. Nothing is fetched, and libxml2's limits on depth, text and entities stay on."""
    with path.open("rb") as file:
        try:
            yield from etree.iterparse(
                file,
                events=("start", "end"),
                encoding=None if is_code_page_guess(options.encoding) else options.encoding,
                resolve_entities="internal",
                no_network=True,
                remove_comments=True,
                remove_pis=True,
            )
        except etree.XMLSyntaxError as error:
            raise UnreadableError("the XML is damaged or past a limit", error.msg.splitlines()[0]) from None


def _release(element: Any) -> None:
    element.clear()
    if (parent := element.getparent()) is not None:
        while element.getprevious() is not None:
            del parent[0]
