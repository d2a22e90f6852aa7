"""Cells and sheets. Titles and footers in workbooks are among the saved forms."""

import io
import re
import zipfile
from datetime import date, datetime, time

import pytest
import xlsxwriter

from dqdl.errors import SourceError
from dqdl.sources.formats import excel
from dqdl.sources.options import ReadOptions
from tests.helpers import outcomes
from tests.sources.saved_forms import as_workbook

CROPS = [["kind", "kg"], ["fig", 4], ["yam", 6]]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "book").write_bytes(content if isinstance(content, bytes) else as_workbook(content))
        return excel.read(tmp_path / "book", "book.xlsx", ReadOptions(**options))

    return read


@pytest.mark.parametrize(("ending", "problem"), [("ERROR: timed out", "a program's error"), ("(9 rows)", "counts 9")])
def test_an_export_that_did_not_finish_is_refused(read, ending, problem):
    with pytest.raises(SourceError, match=problem):
        read({"Data": [*CROPS, [], [ending]]})


def column_of(*cells):
    return {"Data": [["id", "v"], *enumerate(cells)]}


@pytest.mark.parametrize(
    "cells",
    [
        [1, 123456789012345],
        [1 / 3, 1e-12, 12345678.125],
        [True, False],
        [date(2024, 2, 29), None],
        [datetime(2024, 2, 29), datetime(2024, 2, 29, 3, 4, 5, 678000)],
        ["007", "NA", "null", " "],
    ],
)
def test_cells_keep_their_values(read, cells):
    assert read(column_of(*cells)).typed().collect()["v"].to_list() == cells


def test_a_mixed_column_loses_nothing(read):
    table = read(column_of(1, 0.1234567890123, "9.50", "n/a", True, date(2024, 1, 2), time(3, 4)))
    expected = ["1", "0.1234567890123", "9.50", "n/a", "true", "2024-01-02", "03:04:00"]
    assert table.typed().collect()["v"].to_list() == expected


def test_an_error_cell_is_a_bad_value_and_no_null(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "made.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(2, 1, ["kg", 4])
        sheet.write_formula(4, 1, "=1/0", None, "#DIV/0!")
    assert read((tmp_path / "made.xlsx").read_bytes()).frame.collect()["kg"].to_list() == ["4", "#DIV/0!"]


def test_number_cells_and_decimal_commas_can_share_a_column(read):
    table = read(column_of(-1.125, "2,5", 1234567890.5), decimal_comma=True)
    assert table.typed().collect()["v"].to_list() == [-1.125, 2.5, 1234567890.5]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1.125, 2.375, 950], [1.125, 2.375, 950]),
        ([1.125, "n/a", 950], [1.125, None, 950]),
        ([1.125, "2,5", 950], [1.125, 2.5, 950]),
        ([1.125, "1,250.5", 950], [1.125, 1250.5, 950]),
    ],
)
def test_a_number_cell_is_not_read_again_by_its_neighbours(read, cells, expected):
    table = read({"Data": [["price", "v"], *[["3,5", cell] for cell in cells]]})
    assert table.frame.select(table.usual_value("v")).collect().to_series().to_list() == expected


def test_number_cells_keep_their_values_in_a_folder(tmp_path):
    for name, cells in {"a": [1.125, 950], "b": [2.375, 7]}.items():
        grid = [["price", "v"], *[["3,5", cell] for cell in cells]]
        (tmp_path / f"{name}.xlsx").write_bytes(as_workbook({"Data": grid}))
    assert outcomes(tmp_path, 'Sum "v" = 960.5', 'Sum "price" = 14') == ["PASS", "PASS"]


def test_number_cells_keep_their_values_as_the_only_file_of_a_folder(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(as_workbook({"Data": [["price", "v"], ["3,5", 1.125], ["3,5", 950]]}))
    assert outcomes(tmp_path, 'Sum "v" = 951.125') == ["PASS"]


def written(write, **settings):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, settings) as workbook:
        write(workbook, workbook.add_worksheet())
    return content.getvalue()


@pytest.mark.parametrize("from_1904", [False, True])
def test_times_and_durations_are_no_dates(read, from_1904):
    cells = [(1.5, "[h]:mm:ss"), (100, "[h]:mm"), (-0.25, "[h]:mm"), (0.5, "h:mm"), (1.5 / 86_400, "mm:ss.0")]

    def write(workbook, sheet):
        sheet.write_row(1, 2, ["id", "born", "note", "spent"])
        for at, (days, style) in enumerate(cells, 2):
            sheet.write_row(at, 2, [at, date(1904, 3, 1), "1900-01-01 12:00:00"])
            sheet.write(at, 5, days, workbook.add_format({"num_format": style}))

    found = read(written(write, date_1904=from_1904, default_date_format="yyyy-mm-dd")).frame.collect()
    assert found["spent"].to_list() == ["36:00:00", "2400:00:00", "-06:00:00", "12:00:00", "00:00:01.500"]
    assert found.select("born", "note").unique().rows() == [("1904-03-01", "1900-01-01 12:00:00")]


def as_ods(*cells):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table")
    )
    rows = "".join(
        f'<table:table-row><table:table-cell office:value-type="float" office:value="1"/><table:table-cell {cell}/>'
        "</table:table-row>"
        for cell in cells
    )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="Data">{rows}</table:table>'
            "</office:document-content>",
        )
    return content.getvalue()


def test_time_cells_of_an_ods_file(read):
    times = ("PT12H30M00S", "PT36H00M00S", "-PT01H00M01.5S")
    table = read(as_ods(*(f'office:value-type="time" office:time-value="{each}"' for each in times)))
    assert table.frame.collect()["col1"].to_list() == ["12:30:00", "36:00:00", "-01:00:01.500"]


def with_formulas(*results, stored=lambda xml: xml):
    """A table below a title that is a formula too. `stored` rewrites the sheet as another program would write it."""

    def write(_, sheet):
        sheet.write_formula(0, 0, "=1-1")
        sheet.write_row(2, 0, ["id", "qty", "total"])
        for at, result in enumerate(results, 3):
            sheet.write_row(at, 0, [at, 2])
            sheet.write_formula(at, 2, "=B4*2", None, result)

    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(written(write))) as old, zipfile.ZipFile(content, "w") as new:
        for name in old.namelist():
            new.writestr(name, stored(old.read(name).decode()))
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "row"),
    [
        (with_formulas(0, 0), 4),
        (with_formulas(4, 7, stored=lambda xml: xml.replace("<v>7</v>", "<v/>")), 5),
        (with_formulas(4, 7, stored=lambda xml: xml.replace("<v>7</v>", "")), 5),
        (as_ods('office:value-type="float" office:value="2"', 'table:formula="of:=1+1"'), 2),
    ],
    ids=["zeros", "empty", "absent", "ods"],
)
def test_a_formula_that_was_never_calculated_is_refused(read, content, row):
    with pytest.raises(SourceError, match=f"row {row}: a formula has no stored result"):
        read(content)


@pytest.mark.parametrize(
    ("content", "totals"),
    [
        (with_formulas(4, 0, stored=lambda xml: xml.replace("1-1</f><v>0</v>", "1-1</f>")), ["4", "0"]),
        (with_formulas(0, 0, stored=lambda xml: re.sub("<calcPr.*?>", "", xml)), ["0", "0"]),
        (with_formulas(4, "x", stored=lambda xml: xml.replace("<v>x</v>", "<v></v>")), ["4", None]),
    ],
    ids=["none in the title", "true zeros", "empty text"],
)
def test_a_formula_gives_its_stored_result(read, content, totals):
    assert read(content).frame.collect()["total"].to_list() == totals


def test_several_tables_need_a_choice(read):
    sheets = {"May": CROPS, "June": CROPS[:2]}
    with pytest.raises(SourceError, match=r'"May", "June".*--sheet'):
        read(sheets)
    with pytest.raises(SourceError, match='no sheet "July", only "May", "June"'):
        read(sheets, sheet="July")
    table = read(sheets, sheet="June")
    assert table.frame.collect().rows() == [("fig", "4")]
    assert 'did not read "May"' in table.notes[1]


def test_a_late_value_beside_the_table_makes_a_column(read):
    table = read({"Data": [*CROPS, *[["leek", 5]] * 400, ["kale", 1, "late"]]})
    assert table.frame.collect().row(-1, named=True) == {"kind": "kale", "kg": "1", "col2": "late"}


def test_a_blank_cell_in_the_only_column_is_a_null(read):
    assert read({"Data": [["kg"], [4], [], [6]]}).frame.collect()["kg"].to_list() == ["4", None, "6"]


def test_options_apply_as_they_do_to_text(read):
    table = read(
        {"Data": [["x", "y"], ["fig", "NA"], ["z", 1]]}, skip_lines=1, header=False, skip_footer=1, null_values=("NA",)
    )
    assert table.frame.collect().to_dicts() == [{"col0": "fig", "col1": None}]


def test_a_header_alone_is_an_empty_table(read):
    assert read({"Data": CROPS[:1]}).frame.collect().shape == (0, 2)


@pytest.mark.parametrize("options", [{}, {"sheet": "Data"}])
def test_an_empty_workbook_is_refused(read, options):
    with pytest.raises(SourceError, match="is empty"):
        read({"Data": []}, **options)


def test_a_truncated_workbook_is_refused(read):
    with pytest.raises(SourceError, match=r"book\.xlsx"):
        read(as_workbook({"Data": CROPS})[:900])
