"""Reading by name: all the data that is there now, and no value lost to a declared type."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

import dqdl
from catalog_adapter import check_table, crawl, open_table
from catalog_adapter.catalog.definitions import define_table, edit_table
from catalog_adapter.catalog.records import Partition
from catalog_adapter.catalog.table_check import latest_runs
from dqdl.errors import SourceError, UsageError
from dqdl.sources.options import ReadOptions
from tests.catalog.helpers import columns, lake, rows

MONTHS = {f"t/y={y}/m={m}/a.csv": f"id,v\n{y}{m},1\n" for y, m in (("2024", "09"), ("2024", "10"), ("2025", "01"))}
RULES = """Rules = [
    RowCount = 3, ColumnCount = 5, IsComplete "n", ColumnValues "n" > 1, Mean "n" > 0, ColumnLength "zip" = 5,
    ColumnValues "price" <= 0.3, Sum "price" = 0.6, ColumnValues "day" > "2024-01-15", ColumnDataType "n" = "integer",
    ColumnValues "zip" matches "0.*", IsUnique "price", CustomSql "select max(p) from primary" = 10
]"""


def verdicts(result):
    return [(rule.outcome, rule.message, [metric.value for metric in rule.metrics]) for rule in result.rules]


@pytest.mark.parametrize("last", ["3", "n/a", "1.5", ""])
def test_a_name_gives_the_verdicts_of_its_path(catalog, last):
    header = "n;zip;price;day\n"
    root = lake({"p=9/a.csv": f"{header}1;00501;0,1;31.01.2024\n2;01000;0,2;01.02.2024\n"})
    crawl(catalog, root)
    define_table(catalog, "by.hand", root, columns("n int", "zip string", "price float", "day date"), columns("p int"))
    lake({"p=10/a.csv": f"{header}{last};02000;0,3;02.01.2024\n"})
    by_path = verdicts(dqdl.evaluate(root, RULES))
    assert verdicts(check_table(catalog, "default.lake", RULES)) == by_path
    assert verdicts(check_table(catalog, "by.hand", RULES)) == by_path


@pytest.mark.parametrize(
    ("kind", "texts", "values"),
    [
        ("int", ["007", " 8"], [7, 8]),
        ("int", ["1.0", "2"], [1, 2]),
        ("string", ["1", "2.50"], ["1", "2.50"]),
        ("double", ["1", ""], [1.0, None]),
        ("date", ["", ""], [None, None]),
        ("decimal(5,2)", ["1.10", "2.500"], [Decimal("1.10"), Decimal("2.50")]),
        ("boolean", ["TRUE", "false"], [True, False]),
        ("date", ["5/31/2024", "6/1/2024"], [date(2024, 5, 31), date(2024, 6, 1)]),
        ("timestamp", ["2024-05-31", "2024-06-01"], [datetime(2024, 5, 31), datetime(2024, 6, 1)]),
    ],
)
def test_values_that_fit_take_the_declared_type(embedded, kind, texts, values):
    root = lake({"a.csv": "id,v\n" + "".join(f"1,{text}\n" for text in texts)})
    define_table(embedded, "a.t", root, columns("id bigint", f"v {kind}"))
    read = [value for _, value in rows(embedded, "a.t")]
    assert (read, list(map(type, read))) == (values, list(map(type, values)))
    assert not any("cannot hold" in note for note in open_table(embedded, "a.t").notes)


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("int", ["1", "n/a"]),
        ("int", [1.0, 1.9]),
        ("int", [1, 5_000_000_000]),
        ("double", [1, 2**53 + 1]),
        ("decimal(5,2)", [1.5, 1.005]),
        ("decimal(5,2)", [1, 1000]),
        ("boolean", ["true", "maybe"]),
        ("date", ["2024-01-01", "2024-02-30"]),
        ("date", [datetime(2024, 1, 1), datetime(2024, 1, 1, 8, 15)]),
        ("date", [None, 20240101]),
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_value_that_does_not_fit_is_kept_and_told_of(embedded, kind, values, name):
    text = "id,v\n" + "".join(f"1,{'' if value is None else value}\n" for value in values)
    root = lake({name: text if name == "a.csv" else {"id": [1, 1], "v": values}})
    define_table(embedded, "a.t", root, columns("id bigint", f"v {kind}"))
    assert [value for _, value in rows(embedded, "a.t")] == values
    assert f"its declared type, {kind}, cannot hold 1 value" in open_table(embedded, "a.t").notes[-1]


@pytest.mark.parametrize(
    ("text", "names", "note"),
    [
        ("1,2\n", ["id", "total"], "no header"),
        ("1,2,3\n", ["id", "total", "col2"], 'not in the catalog: "col2"'),
        ("Order No,Sum\n1,2\n", ["id", "total"], "found by position"),
        ("TOTAL,ID\n2,1\n", ["total", "id"], "read 1 file"),
        ("total,tax\n2,1\n", ["total", "tax"], 'not in the data: "id"'),
    ],
)
def test_how_declared_names_find_their_columns(embedded, text, names, note):
    define_table(embedded, "a.t", lake({"a.csv": text}), columns("id int", "total int"))
    table = open_table(embedded, "a.t")
    assert table.columns == names
    assert table.typed(["total"]).collect().item() == 2
    assert note in "; ".join(table.notes)


def test_a_first_row_of_words_is_not_lost_as_a_header(embedded):
    root, names = lake({"a.csv": "fig,red\nyam,blue\n"}), columns("kind string", "colour string")
    with pytest.raises(SourceError, match="--no-header"):
        define_table(embedded, "a.t", root, names)
    define_table(embedded, "a.t", root, names, options=ReadOptions(header=False))
    assert rows(embedded, "a.t") == [("fig", "red"), ("yam", "blue")]


def test_what_arrived_after_the_crawl_is_read(catalog):
    crawl(catalog, lake(MONTHS))
    lake(
        {"t/y=2025/m=01/b.csv": "id,v\n1,1\n", "t/y=2025/m=02/a.csv": "id,v,new\n2,1,x\n", "t/stray.csv": "id,v\n3,1\n"}
    )
    table = open_table(catalog, "default.t")
    assert sorted(table.typed(["id"]).collect()["id"]) == [1, 2, 3, 202409, 202410, 202501]
    assert "the table has 1 partition that the catalog does not list yet" in table.notes
    assert 'in the data but not in the catalog: "new"' in table.notes
    assert [row[0] for row in rows(catalog, "default.t", partitions="y=2025")] == [202501, 1, 2]


@pytest.mark.parametrize("one_by_one", [False, True])
def test_a_string_keeps_the_characters_of_files_that_differ_in_spelling(embedded, one_by_one):
    files = {"p=1/a.csv": "a,b\n1.10,1.10\n", "p=1/b.csv": "a;b\n1,5;1,5\n", "p=2/a.csv": "a;b\n1.200,5;1.200,5\n"}
    root = lake(files)
    table = define_table(embedded, "a.t", root, columns("code string", "total double"), columns("p int"))
    if one_by_one:
        embedded.put_table(table, [Partition(("2",), f"{root}/p=2", ReadOptions("csv", separator=";"))])
    assert sorted(rows(embedded, "a.t")) == [("1,5", 1.5, 1), ("1.10", 1.1, 1), ("1.200,5", 1200.5, 2)]
    (note,) = (note for note in open_table(embedded, "a.t").notes if "standard spelling" in note)
    assert note.endswith(': "total"')


def test_partitions_are_read_where_and_how_the_catalog_says(catalog):
    root = lake({"t/d=1/a.csv": "id\n1\n", "t/d=2/a.csv": "id\n-2\n", "t/2024/a.csv": "id\n4\n", "fixed/a.txt": "2\n"})
    table = define_table(catalog, "a.t", f"{root}/t", columns("id int"), columns("d int"))
    moved = Partition(("2",), f"{root}/fixed", ReadOptions("csv", header=False))
    catalog.put_table(table, [moved, Partition(("3",), f"{root}/gone")])
    assert sorted(rows(catalog, "a.t")) == [(1, 1), (2, 2), (4, 2024)]
    notes = "; ".join(open_table(catalog, "a.t").notes)
    assert "skipped 1 file of partitions that the catalog has at another location" in notes
    assert "found no file in 1 partition" in notes


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("y=2024/m=09", [202409]),
        ("y=2024,m=10", [202410]),
        ("y = 2024 and m > 9", [202410]),
        ("m in ('01', '10')", [202410, 202501]),
        ("y = year(current_date())", [202501]),
    ],
)
def test_a_partition_filter_opens_only_those_files(embedded, condition, ids):
    crawl(embedded, lake(MONTHS))
    lake({"t/y=1999/m=12/a.csv": b"PAR1\0 unreadable"})
    assert [row[0] for row in rows(embedded, "default.t", partitions=condition, now=datetime(2025, 6, 1))] == ids


@pytest.mark.parametrize(
    ("condition", "error", "message"),
    [
        ("y=2030", SourceError, 'no partition of default.t matches y=2030; it has "y=2025/m=01"'),
        ("v = 1", UsageError, 'may name "y", "m"'),
        ("", UsageError, "is empty"),
    ],
)
def test_a_filter_that_selects_nothing_is_no_pass(catalog, condition, error, message):
    crawl(catalog, lake(MONTHS))
    with pytest.raises(error, match=message):
        check_table(catalog, "default.t", "Rules = [RowCount >= 0]", partitions=condition)


def test_a_filter_may_be_spelled_as_the_folder_is(embedded):
    folders = ["c=O%27Hare%5C", "c=New%20York", "c=__HIVE_DEFAULT_PARTITION__"]
    crawl(embedded, lake({f"{folder}/a.csv": f"id\n{at}\n" for at, folder in enumerate(folders)}))
    found = [rows(embedded, "default.lake", partitions=folder) for folder in folders]
    assert found == [[(0, "O'Hare\\")], [(1, "New York")], [(2, None)]]


def test_partitions_have_a_history_of_their_own(catalog):
    name = crawl(catalog, lake(MONTHS)).tables[0].name
    whole = check_table(catalog, name, "Rules = [RowCount = 3]")
    part = check_table(catalog, name, "Rules = [RowCount = 3]", partitions="y=2025")
    assert (whole.passed, part.passed, part.dataset) == (True, False, f"{whole.dataset}[y=*]")
    assert latest_runs(catalog, [name])[name].id == part.run_id
    check_table(catalog, name, "Rules = [RowCount > 0]", partitions="y=2025")
    assert latest_runs(catalog, [name])[name].id == whole.run_id
    with pytest.raises(UsageError, match="history of the whole table"):
        check_table(catalog, name, "Rules = [RowCount = 3]", partitions="y=2025", dataset=whole.dataset)


def test_a_table_can_follow_its_data_to_another_place(catalog):
    crawl(catalog, lake(MONTHS), exclude=["t/y=2025"])
    Path("lake/t").rename("moved")
    table = edit_table(catalog, "default.t", location="moved", names={"y": "year"})
    assert open_table(catalog, table, partitions="year=2024").columns == ["id", "v", "year", "m"]
    assert len(rows(catalog, table)) == 2
    assert all(Path(partition.location).is_dir() for partition in catalog.partitions(table.name))


def test_a_late_bare_partition_that_has_lost_its_header_is_refused_as_by_path(embedded):
    crawl(embedded, lake({"t/2024/a.csv": "id,total\n1,2\n"}))
    lake({"t/2025/a.csv": "2,-50\n3,-60\n"})
    with pytest.raises(SourceError, match="2025 have no column in common"):
        open_table(embedded, "default.t")


def test_a_partition_in_a_subfolder_supersedes_its_neighbours(catalog):
    root = lake({"day=1/old/a.parquet": {"id": [1]}, "day=1/new/a.parquet": {"id": [2]}})
    table = define_table(catalog, "db.t", root, columns("id bigint"), columns("day int"))
    catalog.put_table(table, [Partition(("1",), f"{root}/day=1/new")])
    assert rows(catalog, "db.t") == [(2, 1)]
    assert "skipped 1 file of partitions that the catalog has at another location" in open_table(catalog, "db.t").notes


def test_a_filter_holds_on_a_delta_table_that_the_catalog_takes_for_parquet(embedded):
    crawl(embedded, lake({"t/day=1/a.parquet": {"id": [1]}, "t/day=2/a.parquet": {"id": [2]}}))
    pl.DataFrame({"id": [3, 4], "day": [1, 2]}).write_delta("lake/t", delta_write_options={"partition_by": ["day"]})
    assert rows(embedded, "default.t", partitions="day=2") == [(4, 2)]


def test_the_first_check_of_a_table_does_not_suspect_its_name(catalog):
    crawl(catalog, lake({"orders/day=1/a.csv": "id,total\n1,2\n", "borders/a.csv": "name,km\nx,2\n"}))
    for name, partitions in (("borders", None), ("orders", None), ("orders", "day=1")):
        result = check_table(catalog, f"default.{name}", "Rules = [RowCount > 0]", partitions=partitions)
        assert list(result.notes) == [f'This is the first run of the dataset "{result.dataset}"']


def test_a_column_that_replaces_a_declared_one_does_not_pass_for_it(catalog):
    define_table(catalog, "db.t", lake({"a.csv": "id,Total\n1,2\n"}), columns("id int", "total double"))
    assert check_table(catalog, "db.t", 'Rules = [IsComplete "total"]').passed
    lake({"a.csv": "id,discount\n1,2\n"})
    assert not check_table(catalog, "db.t", 'Rules = [IsComplete "total"]').passed


def test_null_values_hold_for_folders_that_only_the_catalog_names(embedded):
    lake({f"sales/{region}/a.csv": "n,kg\n1,2\n" for region in ("NA", "north")})
    define_table(embedded, "shop.sales", "lake/sales", partition_keys=columns("region string"))
    table = open_table(embedded, "shop.sales", null_values=("NA",))
    assert table.typed(["region"]).collect()["region"].to_list() == [None, "north"]


def test_a_filter_on_a_delta_table_opens_no_file_of_another_partition(embedded, tmp_path):
    pl.DataFrame({"id": [3, 4], "day": [1, 2]}).write_delta("lake/t", delta_write_options={"partition_by": ["day"]})
    crawl(embedded, "lake", "db")
    next(tmp_path.glob("lake/t/day=1/*.parquet")).write_bytes(b"damaged")
    assert rows(embedded, "db.t", partitions="day=2") == [(4, 2)]
    with pytest.raises(SourceError, match="no partition"):
        rows(embedded, "db.t", partitions="day > 2")
