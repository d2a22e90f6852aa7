from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest

from dqdl.errors import SourceError
from dqdl.sources.reader import read
from tests.sources.helpers import parquet, refusal, values, write

SAVERS = {
    "parquet": parquet,
    "csv": lambda columns: pl.DataFrame(columns).write_csv(),
    "jsonl": lambda columns: pl.DataFrame(columns).write_ndjson(),
}


@pytest.fixture(params=SAVERS)
def save(request, tmp_path):
    return lambda name, /, **columns: write(tmp_path / f"{name}.{request.param}", SAVERS[request.param](columns))


def test_partitions_are_columns(tmp_path, save):
    save("above=1/t/year=2024/m=01/at=10%3A00%25/a", n=[1, 2])
    save("above=1/t/year=2025/m=12/at=__HIVE_DEFAULT_PARTITION__/plain/b=1", n=[3])
    save("above=1/t/z", n=[4])
    expected = {
        "n": [1, 2, 3, 4],
        "year": [2024, 2024, 2025, None],
        "m": ["01", "01", "12", None],
        "at": ["10:00%", "10:00%", None, None],
    }
    assert values(tmp_path / "above=1/t") == expected
    assert values(f"{tmp_path}/above=1/t/year=*5/**")["year"] == [2025]


def test_a_file_keeps_its_own_values_of_a_partition_key(tmp_path, save):
    save("k=1/a", n=[1], k=[7])
    save("k=2/a", n=[2])
    assert values(tmp_path) == {"n": [1, 2], "k": [7, 2]}
    assert '"k" has other values in 1 file than the folder names; those in the file are read' in read(tmp_path).notes


@pytest.mark.parametrize(
    ("folder", "own", "differs"),
    [
        ("01", [1, 1], False),
        ("1.50", [1.5], False),
        ("True", [True], False),
        ("2024-05-31", ["31.05.2024"], False),
        ("20240531", ["2024-05-31"], False),
        ("2024-05-31 10%3A00%3A00", ["2024-05-31T10:00:00.000"], False),
        ("__HIVE_DEFAULT_PARTITION__", [None], False),
        ("1", [1] * 3000 + [2], True),
        ("1", [1, None], True),
        ("east", ["East"], True),
        ("2024-05-31", ["2024-05-30"], True),
    ],
)
def test_only_another_value_than_the_folders_is_noted(tmp_path, save, folder, own, differs):
    save(f"k={folder}/a", n=[1] * len(own), k=own)
    assert any("other values" in note for note in read(tmp_path).notes) == differs


def test_files_may_reorder_gain_and_lose_columns(tmp_path, save):
    save("k=1/a", n=[1], name=["x"])
    save("k=2/b", name=["y"], extra=[1.5], n=[2])
    save("k=3/c", n=[3.5])
    assert values(tmp_path) == {"n": [1, 2, 3.5], "name": ["x", "y", None], "k": [1, 2, 3], "extra": [None, 1.5, None]}
    assert 'null in the files that lack them: "name", "extra"' in read(tmp_path).notes


def test_what_is_skipped_is_noted(tmp_path, save):
    path = save("a", n=[1])
    for name in ("_SUCCESS", ".a.crc", "_temporary/b", "empty"):
        write(tmp_path / name, "" if name == "empty" else "junk")
    table = read(tmp_path)
    assert table.notes[:3] == ("read 1 file", "skipped 1 empty file", "skipped 3 hidden or marker files")
    assert [file.name for file in table.files] == [path.name, "empty"]


def test_many_files_keep_their_order(tmp_path, save):
    for number in range(70):
        save(f"k={number:03}/a", n=[number if number % 2 else number + 0.5])
    expected = {"n": [number + 0.5 * (1 - number % 2) for number in range(70)], "k": [f"{k:03}" for k in range(70)]}
    assert values(tmp_path) == expected


def test_each_delimited_file_has_its_own_dialect(tmp_path):
    write(tmp_path / "a.csv", "id,name\n1,x\n")
    write(tmp_path / "b.csv", "Export of March\n\nname;id\r\nZoë;2\r\n".encode("utf-16"))
    assert values(tmp_path) == {"id": [1, 2], "name": ["x", "Zoë"]}
    assert any(note.startswith("b.csv: skipped") for note in read(tmp_path).notes)


def test_a_file_with_no_records_adds_no_row(tmp_path):
    write(tmp_path / "k=1/a.json", "[]")
    write(tmp_path / "k=2/a.json", '[{"n": 1}]')
    assert values(tmp_path) == {"n": [1], "k": [2]}


MOMENT = datetime(2024, 1, 2, 3, 4, 5)
WIDENINGS = [
    (1, pl.Int8, 2**40, pl.Int64, [1, 2**40]),
    (-1, pl.Int64, 2**64 - 1, pl.UInt64, [Decimal(-1), Decimal(2**64 - 1)]),
    (1, pl.Int64, 0.5, pl.Float32, [1.0, 0.5]),
    (2**53 + 1, pl.Int64, 0.5, pl.Float64, [str(2**53 + 1), "0.5"]),
    (1, pl.Int64, Decimal("0.25"), pl.Decimal(3, 2), [Decimal(1), Decimal("0.25")]),
    (Decimal("0.5"), pl.Decimal(2, 1), Decimal("0.125"), pl.Decimal(4, 3), [Decimal("0.5"), Decimal("0.125")]),
    (Decimal(10**37), pl.Decimal(38, 0), Decimal("0.25"), pl.Decimal(3, 2), [str(10**37), "0.25"]),
    (1, pl.Int64, "x", pl.String, ["1", "x"]),
    (True, pl.Boolean, 2, pl.Int64, ["true", "2"]),
    (None, pl.Null, 2, pl.Int64, [None, 2]),
    ("x", pl.Categorical, "y", pl.String, ["x", "y"]),
    (date(2024, 1, 1), pl.Date, MOMENT, pl.Datetime("ms"), [datetime(2024, 1, 1), MOMENT]),
    (MOMENT, pl.Datetime("ns"), MOMENT, pl.Datetime("ms", "UTC"), [MOMENT.replace(tzinfo=UTC)] * 2),
    (
        MOMENT,
        pl.Datetime("ns"),
        datetime(9999, 1, 1),
        pl.Datetime("ms"),
        ["2024-01-02 03:04:05.000000000", "9999-01-01 00:00:00.000"],
    ),
    (timedelta(1), pl.Duration("ms"), "x", pl.String, ["P1D", "x"]),
    ([1], pl.List(pl.Int8), ["x"], pl.List(pl.String), [["1"], ["x"]]),
    ([1], pl.List(pl.Int8), 2, pl.Int64, ["[1]", "2"]),
    ({"a": 1}, None, "x", pl.String, ['{"a":1}', "x"]),
    ({"a": 1}, None, {"*": [1], "a": 0.5}, None, [{"a": 1.0, "*": None}, {"a": 0.5, "*": [1]}]),
    ([{"a": 1}, None], None, [{"b": 2}], None, [[{"a": 1, "b": None}, None], [{"a": None, "b": 2}]]),
]


@pytest.mark.parametrize(("first", "first_type", "second", "second_type", "expected"), WIDENINGS, ids=str)
def test_types_widen_without_loss(tmp_path, first, first_type, second, second_type, expected):
    write(tmp_path / "a.parquet", parquet({"v": pl.Series([first, None], dtype=first_type)}))
    write(tmp_path / "b.parquet", parquet({"v": pl.Series([second], dtype=second_type)}))
    assert values(tmp_path) == {"v": [expected[0], None, expected[1]]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"_SUCCESS": "", "a.csv": ""}, "holds no file with data"),
        ({"a.parquet": parquet({"n": [1]}), "b.csv": "n\n1\n"}, "mixes formats"),
        ({"a.csv": "id,n\n1,2\n", "b.csv": "name,m\nx,2\n"}, "have no column in common"),
        ({"a.parquet": parquet({"n": [1]}), "b.parquet": parquet({"n": [1]})[:-9]}, "b.parquet: "),
    ],
)
def test_a_folder_that_is_not_one_sound_table_is_refused(tmp_path, files, message):
    for name, content in files.items():
        write(tmp_path / name, content)
    assert message in refusal(tmp_path)


def test_a_path_that_is_not_utf8_is_named(tmp_path):
    (tmp_path / "caf\udce9.csv").write_text("a,b\n1,2\n")
    with pytest.raises(SourceError, match=r"caf\\xe9\.csv: its path is not valid UTF-8"):
        read(tmp_path)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_null_values_hold_for_partitions(tmp_path, suffix):
    for region in ("NA", "north"):
        write(tmp_path / f"region={region}/a.{suffix}", "n\n1\n" if suffix == "csv" else parquet({"n": [1]}))
    assert values(tmp_path, null_values=["NA"])["region"] == [None, "north"]
