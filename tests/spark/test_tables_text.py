"""Files of text, read on the executors as Polars reads them."""

import gzip
import json

import pytest

import dqdl
from dqdl.engines.spark import tables
from dqdl.engines.spark.tables.pieces import FileSlice
from dqdl.vocabulary.expressions import Field
from tests.spark.readings import assert_alike, plan_of, use_executors

ROWS = 4000


@pytest.fixture(autouse=True)
def _on_executors(monkeypatch):
    use_executors(monkeypatch)


def is_sliced(table):
    return [isinstance(piece.source, FileSlice) for piece in table.table.shards.pieces]


def test_a_large_csv_is_sliced_and_its_types_confirmed(spark, tmp_path):
    lines = [
        f'{n};{n},5;{n % 28 + 1:02}.03.2024;"Zeile {n}\nfür; {n}";{n};{n % 9};1.{n % 900 + 100}' for n in range(ROWS)
    ]
    lines[3500] = "3500;1.000,25;;;oops;2,5;1.234"
    lines[2000] = "2000;1,5"
    lines[2500] = ""
    text = "Umsatz im März\n\nid;preis;tag;text;spät;bruch;offen\n" + "\n".join(lines) + "\n\nQuelle: unser Amt\n"
    (path := tmp_path / "sales.csv").write_bytes(text.encode("cp1252"))
    options = {"ragged_rows": "keep", "null_values": ["7"]}
    table = tables.read(path, spark, **options)
    assert is_sliced(table) == [True] * 5
    assert (table.data_type("spät").name, table.data_type("bruch").name) == ("bigint", "bigint")
    assert_alike(table, dqdl.read(path, **options))
    assert (table.data_type("spät").name, table.data_type("bruch").name) == ("string", "double")


def test_a_late_ambiguity_names_its_line(spark, tmp_path):
    lines = [f"{n},{'01/01/2024' if n != 3900 else '02/03/2024'},some padding" for n in range(ROWS)]
    (path := tmp_path / "days.csv").write_text("id,day,words\n" + "\n".join(lines))
    table = tables.read(path, spark)
    assert all(is_sliced(table))
    assert_alike(table, dqdl.read(path), ["day"])
    assert "line 3,902" in table.ambiguity("day")


def test_a_cut_inside_quotes_is_noticed(spark, tmp_path):
    rows_in_a_field = "".join(f"{n},x\n" for n in range(20_000))
    (path := tmp_path / "a.csv").write_text("id,text\n" + "1,words\n" * 2000 + f'2,"{rows_in_a_field}"\n3,end\n')
    table = tables.read(path, spark)
    assert is_sliced(table) == [False]
    assert_alike(table, dqdl.read(path))


@pytest.mark.parametrize("fault", [b"1,2,3,4", b'1,"open,3'])
def test_a_fault_is_told_as_on_polars(spark, tmp_path, fault):
    (path := tmp_path / "a.csv").write_bytes(b"a,b,c\n" + b"10,20,30\n" * 9000 + fault + b"\n10,20,30" * 2000)
    with pytest.raises(dqdl.SourceError, match="line 9,002") as on_polars:
        dqdl.read(path)
    with pytest.raises(dqdl.SourceError) as on_spark:
        tables.read(path, spark)
    assert str(on_spark.value) == str(on_polars.value)


@pytest.mark.parametrize(("ending", "words"), [("ERROR: canceled", "a program's error"), ("(9500 rows)", "9,500")])
def test_an_export_that_was_cut_short_is_refused_in_slices_too(spark, tmp_path, ending, words):
    (path := tmp_path / "a.csv").write_text("a,b,c\n" + "10,20,30\n" * 9000 + "(9000 rows)\n")
    assert is_sliced(tables.read(path, spark)).count(True) > 1
    path.write_text(path.read_text().replace("(9000 rows)", ending))
    with pytest.raises(dqdl.SourceError, match=words):
        tables.read(path, spark)


def test_a_folder_of_csv_files(spark, tmp_path):
    for folder in ("year=2023/m=01", "year=2024/m=__HIVE_DEFAULT_PARTITION__", "_temporary"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "_SUCCESS").touch()
    (tmp_path / "year=2023/m=01/a.csv").write_text("id,A,a.b\n1,x,true\n2,,false\n")
    (tmp_path / "year=2023/m=01/empty.csv").touch()
    (tmp_path / "year=2023/m=01/header.csv").write_text("id,A\n")
    packed = gzip.compress("a,id\né,3.5\n".encode("utf-16"))
    (tmp_path / "year=2024/m=__HIVE_DEFAULT_PARTITION__/b.csv.gz").write_bytes(packed)
    (tmp_path / "_temporary/c.csv").write_text("id\nnever\n")
    assert_alike(tables.read(tmp_path, spark), dqdl.read(tmp_path))
    (tmp_path / "d.json").write_text('{"id": 4}')
    with pytest.raises(dqdl.SourceError, match="mixes formats"):
        tables.read(tmp_path, spark)


def test_json_files_that_drift(spark, tmp_path):
    records = [
        {"fits": 1, "big": 2**53 + 1, "day": "13/01/2024", "o": {"a": 1}, "word": "NA", "none": None},
        {"fits": 1.5, "big": 0.5, "day": "01/02/2024", "o": {"b": [1]}, "word": "w", "none": None, "new": True},
    ]
    for number, record in enumerate(records):
        (tmp_path / f"{number}.jsonl").write_text(json.dumps(record))
    table = tables.read(tmp_path, spark, null_values="NA")
    assert_alike(table, dqdl.read(tmp_path, null_values="NA"))
    assert (table.data_type("fits").name, table.data_type("big").name) == ("double", "string")


def test_a_file_that_changes_is_an_error(spark, tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b\n1,2\n3,4\n")
    table = tables.read(path, spark)
    path.write_text("a,b\n1,2\n")
    with pytest.raises(Exception, match="changed while it was being read"):
        table.typed().collect()
    with pytest.raises(dqdl.SourceError, match="changed while it was being read"):
        table.require_readable()


def test_small_files_start_no_task(spark, tmp_path, monkeypatch):
    monkeypatch.undo()
    (path := tmp_path / "a.csv").write_text("a;b\n1,5;01.02.2024\n")
    table = tables.read(path, spark)
    assert table.table.shards is None
    assert_alike(table, dqdl.read(path))
    assert spark.version.startswith("3.") or "MapInArrow" not in plan_of(table.scan([Field("a")]))


def test_polars_refuses_a_table_whose_rows_are_on_the_executors(spark, tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b\n1,2\n")
    with pytest.raises(dqdl.UsageError, match='engine="spark"'):
        dqdl.evaluate(tables.read(path, spark).table, "Rules = [RowCount = 0]", engine="polars")
