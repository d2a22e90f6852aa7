"""One small table, written in the ways that people and their programs save it."""

import csv
import io
import json
from datetime import date

import xlsxwriter

HEADER = ["id", "grower", "zip", "kg", "price", "sown", "note"]
ROWS = [
    [
        number,
        ["Zoë Müller", "Lee, Ann", 'Bo "Big" Ray'][number % 3],
        f"{number * 417:05}",
        number * 1.25 - 4,
        number * 310.5,
        date(2024, number % 12 + 1, number + 3),
        [None, "wet\ncold", "dry"][number % 3],
    ]
    for number in range(1, 21)
]
WIDTH = len(HEADER)


def spelled(number=str, day=date.isoformat):
    spell = {float: number, date: day}
    return [[spell.get(type(cell), lambda same: same)(cell) for cell in row] for row in ROWS]


def marked(thousands, decimal):
    return spelled(number=lambda value: f"{value:,.2f}".translate({ord(","): thousands, ord("."): decimal}))


def dated(pattern):
    return spelled(day=lambda day: day.strftime(pattern))


def padded(*cells):
    return [*cells, *[None] * (WIDTH - len(cells))]


# The whole grid of cells, for formats that have one.
GRIDS = {
    "clean": [HEADER, *ROWS],
    "titles": [["Harvest, by grower"], [], HEADER, *ROWS],
    "padded titles": [padded("Harvest"), padded("Printed:", "today"), padded(), HEADER, *ROWS],
    "group names": [padded("Who", None, None, "What"), HEADER, *ROWS],
    "units": [HEADER, padded(None, None, None, "kg", "€"), *ROWS],
    "blank rows": [HEADER, *ROWS[:5], padded(), [], *ROWS[5:], *[padded()] * 40],
    "trailing separators": [[*row, None, None] for row in [HEADER, *ROWS]],
    "spaces round names": [[f"{name} " for name in HEADER], *ROWS],
    "notes below": [HEADER, *ROWS, [], ["Source: the farm office"]],
}

# The rows alone, for every format.
SPELLINGS = {
    "numbers as text": spelled(),
    "decimal commas": marked("", ","),
    "thousands commas": marked(",", "."),
    "thousands points": marked(".", ","),
    "thousands spaces": marked("\u00a0", ","),
    "exponents": spelled(number="{:.6E}".format),
    "month first": dated("%m/%d/%Y"),
    "day first": dated("%d/%m/%Y"),
    "dots": dated("%d.%m.%y"),
    "month names": dated("%d-%b-%Y"),
    "long month names": dated("%B %d, %Y"),
}


def as_text(grid, encoding="utf-8", start="", **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(grid)
    return (start + text.getvalue()).encode(encoding)


def as_workbook(sheets, corner=(0, 0)):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yyyy", "in_memory": True}) as workbook:
        for name, grid in sheets.items():
            sheet = workbook.add_worksheet(name)
            for at, row in enumerate(grid):
                sheet.write_row(corner[0] + at, corner[1], row)
    return content.getvalue()


def as_json(rows, encoding="utf-8", **layout):
    return json.dumps(_records(rows), default=str, ensure_ascii=False, **layout).encode(encoding)


def as_json_lines(rows, encoding="utf-8", ending="\n"):
    lines = (json.dumps(record, default=str, ensure_ascii=False) + ending for record in _records(rows))
    return "".join(lines).encode(encoding)


def _records(rows):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


def saved_forms():
    """Each form's file name and content."""
    clean = GRIDS["clean"]
    for name, grid in (GRIDS | {name: [HEADER, *rows] for name, rows in SPELLINGS.items()}).items():
        for separator, called in ((",", "commas"), (";", "semicolons"), ("\t", "tabs"), ("|", "pipes")):
            yield f"{name}, {called}.csv", as_text(grid, delimiter=separator)
        yield f"{name}.xlsx", as_workbook({"Harvest": grid})
    for name, rows in (SPELLINGS | {"clean": ROWS}).items():
        yield f"{name}.json", as_json(rows)
        yield f"{name}.jsonl", as_json_lines(rows)
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        yield f"{encoding}.csv", as_text(clean, encoding, lineterminator="\r\n")
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        yield f"{encoding}.json", as_json(ROWS, encoding, indent=2)
        yield f"{encoding}.jsonl", as_json_lines(ROWS, encoding, "\r\n")
    yield "carriage returns.csv", as_text(clean, lineterminator="\r", quoting=csv.QUOTE_NONNUMERIC)
    yield "all quoted.csv", as_text(clean, quoting=csv.QUOTE_ALL)
    yield "backslashes.csv", as_text(clean, doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL)
    yield "separator declared.csv", as_text(clean, start="sep=;\n", delimiter=";")
    yield (
        "spaces after separators.csv",
        as_text(clean, delimiter="|").replace(b"|", b", ").replace(b"Lee, Ann", b'"Lee, Ann"'),
    )
    yield "no last line break.csv", as_text(clean).rstrip()
    yield "blank lines.jsonl", as_json_lines(ROWS, ending="\n\n")
    yield "away from the corner.xlsx", as_workbook({"Harvest": clean}, corner=(3, 2))
    yield "after a cover sheet.xlsx", as_workbook({"About": [["The harvest of 2024"]], "Harvest": clean, "Spare": []})
