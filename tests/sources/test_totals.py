"""A last row of totals is left out if it adds up, refused if it does not, and told from rows that only resemble it."""

import csv

import pytest
import xlsxwriter

import dqdl
from dqdl.errors import SourceError

ORDERS = "id,shop,qty,amount\n1,Oslo,2,10.50\n2,Bern,1,200.25\n3,Oslo,4,-3.00\n"
LONG = "id,shop,amount\n" + "".join(f"{each},Oslo,1.5\n" for each in range(5000))

TOTALS = {
    "in place of an id": (ORDERS + "Total,,7,207.75\n", 3),
    "in the second column": (ORDERS + ",TOTAL,7,207.75\n", 3),
    "with more words": (ORDERS + "Total for March,,,207.75\n", 3),
    "beside a mean": (ORDERS + "Grand Total,,2.33,207.75\n", 3),
    "with no label": (ORDERS + ",,7,207.75\n", 3),
    "in another language": (ORDERS + "Итого,,7,207.75\n", 3),
    "apart, and above a note": (ORDERS + "\nTotal,,7,207.75\n\nSource: the till\n", 3),
    "above a count": (ORDERS + "Total,,7,207.75\n(3 rows)\n", 3),
    "with no gap": ("kind,kg\nfig,4\nyam,6\nTotal,10\n", 2),
    "of one row": ("id,shop,amount\n1,Oslo,4\nTotal,,4\n", 1),
    "of money": ('item,cost\nrent,"$1,200.00"\nrefund,($50.25)\nfood,$99.00\nTotal,"$1,248.75"\n', 3),
    "of rounded shares": ("kind,share\nfig,33.3%\nyam,33.3%\nleek,33.3%\nTotal,100.0%\n", 3),
    "of a long table": (LONG + "Total,,7500\n", 5000),
}
DATA = {
    "a firm whose id is a sum": ("id,firm,kg\n1,Shell,5\n2,Esso,9\n3,Total,7\n", 3),
    "a name, and a blank": (ORDERS + "4,Total Fitness,,5.00\n", 4),
    "a category": ("year,sex,n\n" + "".join(f"{y},{s}\n" for y in range(2001, 2009) for s in ("f,1", "Total,")), 16),
    "a null id": (ORDERS + ",Bern,1,5.00\n", 4),
    "a null id and a small sum": ("id,n\n1,1\n2,2\n3,3\n,6\n", 4),
    "a lone metric": ("metric,value\ntotal,0\n", 1),
    "a remark in a column that is mostly blank": ("id,kg,remark\n1,4,\n2,6,\n3,7,total loss\n", 3),
}


@pytest.fixture(params=["csv", "xlsx"])
def read(request, tmp_path):
    def read(text, **options):
        path = tmp_path / f"t.{request.param}"
        if request.param == "csv":
            path.write_text(text, encoding="utf-8")
        else:
            with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
                sheet = book.add_worksheet()
                for at, row in enumerate(csv.reader(text.splitlines())):
                    sheet.write_row(at, 0, row)
        return dqdl.read(path, **options)

    return read


@pytest.mark.parametrize("case", TOTALS)
def test_totals_that_add_up_are_left_out(read, case):
    text, rows = TOTALS[case]
    table = read(text)
    assert table.frame.collect().height == rows
    (note,) = (each for each in table.notes if "holds the totals" in each)
    assert read(text, skip_footer=int(note.rpartition("=")[2].rstrip(")"))).frame.collect().height == rows + 1


@pytest.mark.parametrize("case", DATA)
def test_rows_that_resemble_totals_are_kept(read, case):
    text, rows = DATA[case]
    assert read(text).frame.collect().height == rows


@pytest.mark.parametrize(
    "text", [ORDERS + "Total,,9,307.75\n", LONG + "Total,,7501.5\n", "kind,kg\nfig,4\nyam,6\n\nTotal,19\n"], ids=len
)
def test_totals_that_do_not_add_up_are_refused(read, text):
    with pytest.raises(SourceError, match=r"row of totals.*--skip-footer 1.*--skip-footer 0"):
        read(text)
    assert read(text, skip_footer=1).count() + 1 == read(text, skip_footer=0).count()


def test_each_file_of_a_folder_loses_only_its_own_totals(tmp_path):
    (tmp_path / "a.csv").write_text(ORDERS + "Total,,7,207.75\n")
    (tmp_path / "b.csv").write_text(ORDERS)
    assert dqdl.read(tmp_path).typed().collect()["id"].to_list() == [1, 2, 3] * 2
