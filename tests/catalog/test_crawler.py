import gzip
import shutil
from pathlib import Path

import polars as pl
import pytest

from catalog_adapter import crawl, open_table
from catalog_adapter.catalog import exclusions
from catalog_adapter.catalog.definitions import define_table, edit_table
from catalog_adapter.catalog.errors import CatalogError
from catalog_adapter.crawler.records import Classifier
from dqdl.errors import SourceError
from dqdl.sources.options import ReadOptions
from tests.catalog.helpers import columns, lake, rows, schema, statuses

ORDERS, PEOPLE, ITEMS = "id,total\n1,2\n", "id,name,age\n1,fig,3\n", "id,name,price\n1,yam,2\n"


def found(catalog):
    return {table.name.table: table.key_names for table in catalog.tables("default")}


@pytest.mark.parametrize(
    ("files", "tables"),
    [
        ({"orders/a.csv": ORDERS, "people/a.csv": PEOPLE}, {"orders": (), "people": ()}),
        ({"people/a.csv": PEOPLE, "items/a.csv": ITEMS}, {"people": (), "items": ()}),
        ({"orders/a.csv": ORDERS}, {"orders": ()}),
        ({"a.csv": ORDERS, "b.csv": "id,total,note\n1,2,x\n"}, {"lake": ()}),
        (
            {"people.csv": "id,name,age,city\n1,a,2,b\n", "tags.csv": "id,name\n1,a\n"},
            {"people_csv": (), "tags_csv": ()},
        ),
        ({"p-9-c4.csv": "id,name,age,city\n1,a,2,b\n", "p-10-7e.csv": "id,name\n1,a\n"}, {"lake": ()}),
        ({"My Orders.csv": ORDERS, "people.csv": PEOPLE}, {"my_orders_csv": (), "people_csv": ()}),
        ({"o/y=1/m=1/a.csv": ORDERS, "o/y=2/m=1/a.csv": "id,total,note\n1,2,x\n"}, {"o": ("y", "m")}),
        ({"o/2024/01/a.csv": ORDERS}, {"o": ("partition_0", "partition_1")}),
        ({"o/eu/a.csv": ORDERS, "o/us/a.csv": ORDERS}, {"o": ("partition_0",)}),
        ({"o/y=1/a.csv": ORDERS, "returns/a.csv": ORDERS}, {"o": ("y",), "returns": ()}),
        ({"t=a/a.csv": ORDERS, "t=b/a.csv": PEOPLE}, {"t_a": (), "t_b": ()}),
        ({"a/x.csv": ORDERS, "b/x.parquet": {"id": [1], "total": [2]}}, {"a": (), "b": ()}),
        ({"a/x.csv": "1,2\n3,4\n", "b/x.csv": "1,2,3\n4,5,6\n"}, {"a": (), "b": ()}),
        ({"o/a.csv": ORDERS, "o/_SUCCESS": "", "o/empty.csv": "", "people.csv": PEOPLE}, {"o": (), "people_csv": ()}),
    ],
)
def test_grouping(embedded, files, tables):
    root = lake(files)
    report = crawl(embedded, root)
    assert (found(embedded), report.problems) == (tables, [])
    assert all(change.found.reason for change in report.tables)
    assert sum(len(rows(embedded, change.name)) for change in report.tables) >= sum(map(bool, files.values()))
    for afresh in (False, True):
        assert set(statuses(crawl(embedded, root, afresh=afresh)).values()) == {"unchanged"}


def test_a_table_level_pins_the_grouping_for_later_crawls(embedded):
    root = lake({"customers/a.csv": PEOPLE, "staff/a.csv": PEOPLE})
    assert "--table-level" in crawl(embedded, root).tables[0].found.reason
    assert statuses(crawl(embedded, root, table_level=2)) == {
        "customers": "created",
        "staff": "created",
        "lake": "vanished",
    }
    lake({"guests/a.csv": PEOPLE})
    assert statuses(crawl(embedded, root)) == {
        "customers": "unchanged",
        "staff": "unchanged",
        "guests": "created",
        "lake": "vanished",
    }


def test_names_take_a_prefix_and_a_clash_a_suffix(embedded):
    crawl(embedded, lake({"adult.data": "1, a\n2, b\n"}) + "/adult.data", prefix="UCI-")
    crawl(embedded, lake({"adult.data": "1, a\n2, b\n"}, "other") + "/adult.data", prefix="UCI-")
    first, second = found(embedded)
    assert (first, second[:-8]) == ("uci_adult_data", "uci_adult_data_")


def test_types_come_from_every_value_of_every_file(embedded):
    root = lake(
        {
            "t/a.csv": "n,zip,late,day,blank,mixed\n"
            + "1,10001,1,01/02/2024,,true\n" * 1500
            + "1,1,x,01/02/2024,,true\n",
            "t/b.csv.gz": gzip.compress(b"n,zip,late,day,blank,mixed,new\n1.5,00501,1,25/02/2024,7,3,x\n"),
        }
    )
    crawl(embedded, root)
    wanted = {"n": "double", "zip": "string", "late": "string", "day": "date", "blank": "bigint", "mixed": "string"}
    assert schema(embedded.table("default.t")) == wanted | {"new": "string"}


def test_nested_types_are_widened(embedded):
    crawl(
        embedded,
        lake({"a.jsonl": '{"id": 1, "s": {"a": [1]}}\n', "b.jsonl": '{"id": 2, "s": {"a": [1.5], "b": null}}\n'}),
    )
    assert schema(embedded.table("default.lake")) == {"id": "bigint", "s": "struct<a:array<double>,b:string>"}


def test_bad_and_odd_files_are_reported_and_a_check_does_not_skip_them(embedded):
    files = {f"t/{n}.parquet": {"id": [n]} for n in range(5)}
    root = lake(files | {"t/bad.parquet": b"PAR1 cut short", "t/odd.csv": PEOPLE, "README": "Our lake\nis deep\n"})
    report = crawl(embedded, root)
    assert sorted(Path(problem.location).name for problem in report.problems) == ["README", "bad.parquet", "odd.csv"]
    assert schema(embedded.table("default.t")) == {"id": "bigint"}
    with pytest.raises(SourceError):
        open_table(embedded, "default.t")
    assert crawl(embedded, root, exclude=["**{bad,odd}.*", "README"]).problems == []
    assert crawl(embedded, root).problems == []
    assert len(rows(embedded, "default.t")) == 5


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("*.csv", ["a.csv", ".b.csv"]),
        ("**.csv", ["a.csv", ".b.csv", "x/a.csv"]),
        ("x", ["x/a.csv"]),
        ("?.{csv,json}", ["a.csv", "c.json"]),
        ("[!a-b].*", ["c.json", "*.txt"]),
        (r"\*.*", ["*.txt"]),
    ],
)
def test_exclude_patterns(pattern, matched):
    matches = exclusions.matcher([exclusions.below("/l[a]ke", pattern)])
    assert [name for name in ("a.csv", ".b.csv", "x/a.csv", "c.json", "*.txt") if matches(f"/l[a]ke/{name}")] == matched


@pytest.mark.parametrize("pattern", ["{a", "{a,{b}}", "[a", "[z-a]", "a\\"])
def test_a_malformed_pattern_is_refused(pattern):
    with pytest.raises(CatalogError, match="the pattern"):
        exclusions.below("/lake", pattern)


def test_classifiers_stay_with_their_tables(embedded):
    root = lake(
        {
            "words/a.txt": "fig#red\nyam#blue\n",
            "json/a.json": '{"a": [{"x": 1}], "b": [{"y": 2}]}',
            "xml/a.xml": "<r><p><n>1</n></p><q><m>5</m></q><q><m>6</m></q></r>",
            "logs/a.log": "7 GET\n",
        }
    )
    classifiers = [
        Classifier(ReadOptions(separator="#", header=False), "words/**"),
        Classifier(ReadOptions(grok="%{INT:ms:int} %{WORD:verb}"), "**.log"),
        Classifier(ReadOptions(json_path="$.b[*]", row_tag="p")),
    ]
    crawl(embedded, root, classifiers=classifiers)
    assert crawl(embedded, root).files_read == 0
    assert {name: rows(embedded, f"default.{name}") for name in found(embedded)} == {
        "words": [("fig", "red"), ("yam", "blue")],
        "json": [(2,)],
        "xml": [(1,)],
        "logs": [(7, "GET")],
    }
    report = crawl(embedded, root, classifiers=[Classifier(ReadOptions(json_path="$.a[*]"), "json")])
    assert (report.files_read, rows(embedded, "default.json")) == (1, [(1,)])


def test_a_recrawl_reads_what_changed_and_keeps_edits(catalog):
    root = lake({f"t/d={n}/a.csv": "id,total,old\n1,2,3\n" if n == 1 else ORDERS for n in (1, 2, 3)})
    crawl(catalog, root)
    edit_table(
        catalog, "default.t", names={"id": "key"}, types={"key": "int"}, comments={"total": "€"}, description="x"
    )
    shutil.rmtree("lake/t/d=1")
    lake({"t/d=4/a.csv": "id,total,note\n1,2.5,x\n"})
    report = crawl(catalog, root)
    changes = ("~ total bigint -> double", "+ note string", "- old bigint", "+ 1 partition", "- 1 partition")
    assert (report.files_read, report.tables[0].differences) == (1, changes)
    table = catalog.table("default.t")
    assert schema(table) == {"key": "int", "total": "double", "note": "string", "d": "string"}
    assert (table.description, table.columns[1].comment) == ("x", "€")
    assert sorted(partition.values for partition in catalog.partitions(table.name)) == [("2",), ("3",), ("4",)]
    assert statuses(crawl(catalog, root)) == {"t": "unchanged"}


def test_a_vanished_table_is_marked_until_it_is_back(catalog):
    root = lake({"orders/a.csv": ORDERS, "people/a.csv": PEOPLE})
    crawl(catalog, root)
    crawl(catalog, lake({"a.csv": ITEMS}, "lake2"))
    shutil.rmtree("lake/orders")
    lake({"people/a.csv": b"PAR1\0 unreadable"})
    assert statuses(crawl(catalog, root)) == {"orders": "vanished"}
    assert [table.name.table for table in catalog.tables("default") if table.vanished] == ["orders"]
    with pytest.raises(SourceError, match="has no file"):
        open_table(catalog, "default.orders")
    lake({"orders/a.csv": ORDERS})
    assert crawl(catalog, root).tables[0].differences == ("~ it is back",)
    shutil.rmtree("lake")
    assert statuses(crawl(catalog, root)) == {"orders": "vanished", "people": "vanished"}
    with pytest.raises(SourceError, match="does not exist"):
        crawl(catalog, "nowhere")


def test_a_table_defined_by_hand_gains_only_partitions(catalog):
    root = lake({"t/d=1/a.csv": ORDERS})
    table = define_table(catalog, "default.mine", f"{root}/t", columns("id string", "total int"))
    assert statuses(crawl(catalog, root)) == {"mine": "updated"}
    assert (catalog.tables("default"), len(catalog.partitions(table.name))) == ([table], 1)


def test_a_sample_reads_few_files_and_finds_every_partition(embedded):
    report = crawl(embedded, lake({f"d={d}/{n}.csv": ORDERS for d in range(2) for n in range(3)}), sample_size=1)
    assert (report.files_read, len(report.tables[0].found.partitions), len(rows(embedded, "default.lake"))) == (2, 2, 6)


def test_a_delta_table_is_read_by_its_log(catalog):
    root = lake({"people/a.csv": PEOPLE})
    for ids, mode in (([1, 2], "error"), ([3, 4], "overwrite")):
        frame = pl.DataFrame({"id": ids, "day": ["a", "b"]})
        frame.write_delta(f"{root}/events", mode=mode, delta_write_options={"partition_by": ["day"]})
    crawl(catalog, root)
    assert (catalog.table("default.events").format, found(catalog)) == ("delta", {"events": ("day",), "people": ()})
    assert sorted(rows(catalog, "default.events")) == [(3, "a"), (4, "b")]
    edit_table(catalog, "default.events", null_values=("NA",))
    assert statuses(crawl(catalog, root))["events"] == "unchanged"
    selected = open_table(catalog, "default.events", partitions="day=b")
    assert (selected.frame.collect().rows(), len(selected.files)) == ([(4, "b")], 1)
    with pytest.raises(SourceError, match="no partition"):
        open_table(catalog, "default.events", partitions="day=c")


def test_s3(catalog, bucket):
    for key, text in {
        "l/t/d=1/a.csv": ORDERS,
        "l/t/d=2/a.csv": ORDERS,
        "l/t_old/a.csv": PEOPLE,
        "l/t/d=3/": "",
    }.items():
        bucket.put_object(Key=key, Body=text.encode())
    assert statuses(crawl(catalog, f"s3a://{bucket.name}/l/")) == {"t": "created", "t_old": "created"}
    assert crawl(catalog, f"s3://{bucket.name}/l").files_read == 0
    bucket.put_object(Key="l/t/d=4/a.csv", Body=ORDERS.encode())
    assert rows(catalog, "default.t") == [(1, 2, 1), (1, 2, 2), (1, 2, 4)]
