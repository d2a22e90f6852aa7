"""Which files a check reads, and what voids a state."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.manifest import DataFileContent, ManifestContent

import dqdl
from catalog_adapter import check_table, crawl, open_catalog
from dqdl.incremental import recipes, repeats, store
from dqdl_cli.main import main
from tests.helpers import metrics, run, write
from tests.incremental.helpers import NOW, checked, put, rewrite_unseen
from tests.sources.test_lakes import add_delete_file, iceberg_table

RULES = ('IsUnique "id"', 'ColumnValues "name" in ["ann", "bob"]', 'Mean "id" > 0', 'IsComplete "id" where "id > 1"')


@pytest.fixture
def folder(tmp_path):
    for number in range(3):
        put(tmp_path / "data", f"{number}.parquet", id=[10 * number + 1, 10 * number + 2], name=["ann", "bob"])
    return tmp_path / "data"


def stored_files(history):
    return list(history.path.parent.glob("*.states/*/*"))


def test_only_new_and_changed_files_are_read(folder, history):
    assert checked(folder, history, *RULES).files_read == 3
    assert checked(folder, history, *RULES).files_read == 0
    put(folder, "3.parquet", id=[31], name=["bob"])
    result = checked(folder, history, *RULES)
    assert result.files_read == 1
    assert result.notes == ["Read 1 of 4 files; the metrics of unchanged files were kept from earlier checks"]
    put(folder, "1.parquet", id=[77], name=["ann"])
    (folder / "0.parquet").unlink()
    assert checked(folder, history, *RULES).files_read == 1


def test_states_under_a_condition_are_kept_for_that_condition_alone(folder, history):
    assert checked(folder, history, *RULES, where="name = 'ann'").files_read == 3
    put(folder, "3.parquet", id=[31, 2], name=["ann", "ann"])
    result = checked(folder, history, *RULES, where="name = 'ann'")
    assert (result.files_read, result.row_count, result.passed) == (1, 5, True)
    assert checked(folder, history, *RULES, where="name = 'bob'").files_read == 4
    assert not checked(folder, history, *RULES).passed


@pytest.mark.parametrize("where", ["id > (select avg(id) from primary)", "id < year(current_date()) - 2010"])
def test_a_condition_on_other_rows_or_the_clock_keeps_no_states(folder, history, where):
    checked(folder, history, *RULES, where=where)
    put(folder, "3.parquet", id=[31], name=["bob"])
    assert checked(folder, history, *RULES, where=where, now=NOW + timedelta(3000)).files_read == 4


def test_a_new_type_of_the_conditions_column_voids_the_states(tmp_path, history):
    put(tmp_path / "data", "a.csv", id=[1, 2, 3], code=["9", "10", "11"])
    assert checked(tmp_path / "data", history, "RowCount > 0", where="code > '10'").row_count == 1
    put(tmp_path / "data", "b.csv", id=range(4, 14), code=[f"x{each}" for each in range(10)])
    assert checked(tmp_path / "data", history, "RowCount > 0", where="code > '10'").row_count == 12


@pytest.mark.parametrize("options", [{}, {"where": "id > 1"}])
def test_the_rows_of_an_unchanged_file_are_really_not_read(folder, history, monkeypatch, options):
    checked(folder, history, *RULES, **options)
    old = folder / "0.parquet"
    stamp = dqdl.read(old).files[0].stamp
    rewrite_unseen(old, b"PAR1" + bytes(40) + old.read_bytes()[44:])
    for module in ("listing", "file_systems"):
        real = getattr(sys.modules[f"dqdl.storage.{module}"], "disk_stamp")  # noqa: B009
        hiding = lambda status, real=real: stamp if status.st_ino == old.stat().st_ino else real(status)  # noqa: E731
        monkeypatch.setattr(f"dqdl.storage.{module}.disk_stamp", hiding)
    assert run(folder, *RULES, history=history, **options).passed
    with pytest.raises(dqdl.SourceError):
        run(folder, *RULES, history=history, full=True, **options)


def test_a_file_rewritten_with_its_old_size_and_date_is_noticed(folder, history, tmp_path):
    checked(folder, history, *RULES)
    bad = put(tmp_path, "bad.parquet", id=[11, 12], name=["ann", "eve"]).read_bytes()
    assert len(bad) == (folder / "1.parquet").stat().st_size
    rewrite_unseen(folder / "1.parquet", bad)
    result = checked(folder, history, *RULES)
    assert (result.passed, result.files_read) == (False, 1)


def test_a_file_that_changes_after_it_is_listed_is_read(folder, history, tmp_path):
    checked(folder, history, *RULES)
    table = dqdl.read(folder)
    rewrite_unseen(folder / "1.parquet", put(tmp_path, "bad.parquet", id=[11, 12], name=["ann", "eve"]).read_bytes())
    assert not run(table, *RULES, history=history).passed


def test_windows_reads_every_file_since_it_keeps_no_time_of_change(folder, history, monkeypatch):
    files = checked(folder, history, *RULES).files_read
    monkeypatch.setattr("dqdl.storage.file_systems.sys", SimpleNamespace(platform="win32"))
    assert [checked(folder, history, *RULES).files_read for _ in range(2)] == [files, files]


def test_a_disk_that_counts_whole_seconds_proves_nothing_of_a_fresh_file(folder, history, monkeypatch):
    def coarse(status):
        return f"{status.st_size} 0 {status.st_ctime_ns // 10**9 * 10**9} {status.st_ino}"

    for module in ("listing", "file_systems"):
        monkeypatch.setattr(f"dqdl.storage.{module}.disk_stamp", coarse)
    put(folder, "0.parquet", id=[1], name=["ann"])
    table = dqdl.read(folder)
    run(table, *RULES, history=history)
    assert run(table, *RULES, history=history).files_read >= 1


def test_a_key_that_an_old_file_has_is_confirmed_in_that_file_alone(folder, history):
    checked(folder, history, RULES[0])
    put(folder, "3.parquet", id=[11, 40], name=["ann", "bob"])
    result = checked(folder, history, RULES[0])
    assert (result.rules[0].values, result.files_read) == (((11, 2),), 2)
    again = checked(folder, history, RULES[0])
    assert (again.rules[0].evidence.failed, again.files_read) == (2, 0)


@pytest.mark.parametrize("few", [1, 100])
@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize("arrives", [[5, 5], [5, 6], [5, 7]])
def test_keys_whose_hashes_collide_are_not_repeats(tmp_path, history, monkeypatch, arrives, is_new, few):
    monkeypatch.setattr(repeats, "_FEW_KEYS", few)
    monkeypatch.setattr(repeats, "hash_keys", lambda keys, salt: (keys.to_series() % 2).to_numpy().astype(np.uint64))
    put(tmp_path / "data", "0.parquet", id=[1, 2])
    rules = ('IsUnique "id"', 'DistinctValuesCount "id" = 4')
    if is_new:
        checked(tmp_path / "data", history, *rules)
    put(tmp_path / "data", "1.parquet", id=arrives)
    for _ in range(2):
        result = checked(tmp_path / "data", history, *rules)
        assert metrics(result.rules[1])["Column.id.DistinctValuesCount"] == 2 + len(set(arrives))


@pytest.mark.parametrize("held", [0, 2**26])
def test_large_files_with_repeats_in_and_between_them(tmp_path, history, monkeypatch, held):
    monkeypatch.setattr(repeats, "_KEY_BYTES_HELD", held)
    monkeypatch.setattr(repeats, "_FEW_KEYS", 10_000)
    monkeypatch.setattr("dqdl.incremental.key_files._HASHES_AT_ONCE", 1000)
    monkeypatch.setattr("dqdl.engines.polars.scan._BATCH_ROWS", 7000)
    random = np.random.default_rng(1)
    rules = ('IsUnique "a"', 'IsUnique "b"', 'Entropy "c" > 0', 'IsUnique "b" "c"')
    for number in range(3):
        a, b, c = (random.integers(0, most, 20_000) for most in (10**7, 30_000, 50))
        put(tmp_path / "data", f"{number}.parquet", a=a, b=pl.Series(b).cast(pl.String), c=c / 2)
        result = checked(tmp_path / "data", history, *rules)
    assert result.rules[1].evidence.failed > 40_000
    assert checked(tmp_path / "data", history, *rules).files_read == 0


@pytest.mark.parametrize("limit", ["_FEW_KEYS", "_MOST_KEYS_COMPARED"])
def test_keys_that_repeat_too_often_to_compare_are_counted_on_the_whole_table(folder, history, monkeypatch, limit):
    monkeypatch.setattr(repeats, limit, 0)
    put(folder, "3.parquet", id=[1, 1], name="ann")
    assert [checked(folder, history, RULES[0]).files_read for _ in range(2)] == [4, 4]


def test_offending_values_come_from_the_files_read_and_none_is_stored(folder, history):
    put(folder, "3.parquet", id=[918273645546372819] * 2, name=["secret-one"] * 2)
    rules = (RULES[0], RULES[1], 'IsUnique "name"', 'ColumnValues "id" > 0', 'StandardDeviation "id" > 0')
    checked(folder, history, *rules)
    put(folder, "4.parquet", id=[41], name=["secret-two"])
    result = checked(folder, history, *rules)
    assert (result.rules[1].values, result.rules[1].evidence.failed) == ((("secret-two", 1),), 3)
    assert result.notes[-1].startswith("Offending values come only from the new or changed files; --full")
    stored = b"".join(path.read_bytes() for path in stored_files(history))
    for value in (b"secret", b"918273645546372819", (918273645546372819).to_bytes(8, "little")):
        assert value not in stored


def test_a_distribution_counts_the_values_of_every_file(folder, history):
    for _ in range(2):
        result = dqdl.evaluate(folder, 'Rules = [] Analyzers = [Distribution "name"]', history=history)
        assert result.analyzers[0].distributions[0].counts == (3, 3)


def test_a_new_rule_reads_the_files_again_and_an_old_one_keeps_its_states(folder, history):
    checked(folder, history, RULES[0])
    assert checked(folder, history, RULES[1]).files_read == 3
    assert checked(folder, history, *RULES[:2]).files_read == 0


def test_another_version_voids_the_states(folder, history, monkeypatch):
    checked(folder, history, *RULES)
    monkeypatch.setattr(store, "versions", lambda: ("0", *recipes.versions()[1:]))
    assert checked(folder, history, *RULES).files_read == 3


def test_reading_options_void_the_states(folder, history):
    assert checked(folder, history, 'IsComplete "name"').passed
    assert not checked(folder, history, 'IsComplete "name"', reading={"null_values": ["bob"]}).passed


def test_a_new_file_that_changes_an_inferred_type_voids_the_states(tmp_path, history):
    rules = ('IsUnique "code"', 'Sum "code" > 0')
    put(tmp_path / "data", "0.csv", id=range(1500), code=range(1500))
    assert checked(tmp_path / "data", history, *rules).passed
    put(tmp_path / "data", "1.csv", id=[1, 2], code=["7.0", "0.5"])
    assert checked(tmp_path / "data", history, *rules).rules[0].evidence.failed == 2


@pytest.mark.parametrize(
    "rule", ['ColumnValues "day" > (now() - 3 days)', 'IsComplete "name" where "day < date_sub(current_date(), 3)"']
)
def test_what_depends_on_the_clock_is_measured_again(tmp_path, history, rule):
    put(tmp_path / "data", "0.parquet", day=[NOW.date()], name=pl.Series([None], dtype=pl.String))
    assert checked(tmp_path / "data", history, rule).passed
    assert not checked(tmp_path / "data", history, rule, now=NOW + timedelta(9)).passed


def test_states_that_rest_on_a_reference_last_as_long_as_it_does(folder, history, tmp_path):
    rule, known = 'ReferentialIntegrity "name" "known.name" = 1', put(tmp_path, "known.parquet", name=["ann", "bob"])
    checked(folder, history, rule, references={"known": known})
    assert checked(folder, history, rule, references={"known": known}).files_read == 0
    put(tmp_path, "known.parquet", name=["ann", "eve"])
    assert not checked(folder, history, rule, references={"known": known}).passed
    assert checked(folder, history, rule, references={"known": pl.DataFrame({"name": ["ann", "bob"]})}).passed
    assert not checked(folder, history, rule, references={"known": pl.DataFrame({"name": ["ann"]})}).passed


def test_segments_are_kept(folder, history):
    checked(folder, history, *RULES[1:], by="name")
    put(folder, "3.parquet", id=[31], name=["eve"])
    assert checked(folder, history, *RULES[1:], by="name").files_read == 1


def test_many_small_files_are_measured_in_groups(tmp_path, history):
    for number in range(100):
        put(tmp_path / "data", f"day={number:03}/0.parquet", id=[number], name=["ann"])
    checked(tmp_path / "data", history, *RULES)
    put(tmp_path / "data", "day=100/0.parquet", id=[100], name=["bob"])
    assert checked(tmp_path / "data", history, *RULES).files_read == 1
    (tmp_path / "data/day=000/0.parquet").unlink()
    assert checked(tmp_path / "data", history, *RULES).files_read == 2


def test_in_s3(bucket, history, tmp_path):
    def upload(key, **columns):
        bucket.upload_file(str(put(tmp_path, "upload.parquet", **columns)), f"t/{key}.parquet")

    upload("a", id=[1], name=["ann"])
    upload("b", id=[2], name=["bob"])
    assert checked(f"s3://{bucket.name}/t", history, *RULES).passed
    upload("b", id=[2], name=["eve"])
    result = checked(f"s3://{bucket.name}/t", history, *RULES)
    assert (result.passed, result.files_read) == (False, 1)


def test_under_delta(history, tmp_path):
    for ids in ([1, 2], [3, 4]):
        rows = pl.DataFrame({"id": ids, "name": "ann", "day": ids[0]}).to_arrow()
        write_deltalake(tmp_path / "t", rows, mode="append", partition_by=["day"])
        assert checked(tmp_path / "t", history, *RULES).files_read == 1
    DeltaTable(tmp_path / "t").delete("id = 3")
    result = checked(tmp_path / "t", history, *RULES)
    assert (result.row_count, result.files_read) == (3, 1)


def test_under_iceberg_where_the_log_changes_the_rows_of_an_unchanged_file(history, tmp_path, monkeypatch):
    rows = pl.DataFrame({"id": [1, 2], "name": ["ann", "eve"], "alias": ["bob", "bob"]}).to_arrow()
    table = iceberg_table(tmp_path.as_uri(), tmp_path, rows.schema)
    table.append(rows)
    (task,) = table.scan().plan_files()
    table.append(pl.DataFrame({"id": [3], "name": ["bob"], "alias": ["eve"]}).to_arrow())
    assert not checked(tmp_path / "t", history, *RULES).passed
    monkeypatch.setattr("pyiceberg.manifest.ManifestWriterV2.content", lambda _: ManifestContent.DELETES)
    columns = [("file_path", "string", 2147483546, task.file.file_path), ("pos", "int64", 2147483545, 1)]
    add_delete_file(table, tmp_path / "t/data/deletes.parquet", DataFileContent.POSITION_DELETES, columns)
    result = checked(tmp_path / "t", history, *RULES)
    assert (result.passed, result.files_read) == (True, 1)
    table.update_schema().rename_column("name", "old").commit()
    table.update_schema().rename_column("alias", "name").commit()
    assert not checked(tmp_path / "t", history, *RULES).passed


def test_a_table_of_the_catalog(tmp_path):
    catalog, rules = open_catalog(), f'Rules = [{", ".join(RULES)}, IsComplete "day"]'
    for day in (1, 2):
        put(tmp_path / "orders", f"day={day}/0.parquet", id=[day], name=["ann"])
    crawl(catalog, str(tmp_path / "orders"), database="shop")
    assert check_table(catalog, "shop.orders", rules).files_read == 2
    put(tmp_path / "orders", "day=3/0.parquet", id=[3], name=["eve"])
    result = check_table(catalog, "shop.orders", rules)
    assert (result.passed, result.row_count, result.files_read) == (False, 3, 1)


def test_the_command_and_its_full_flag(folder, tmp_path, capsys):
    rules = write(tmp_path, "rules.dqdl", f"Rules = [{', '.join(RULES)}]")
    notes = []
    for more in ([], [], ["--full"]):
        assert main(["check", str(folder), "--rules", str(rules), "--dataset", "d", "--format", "json", *more]) == 0
        notes.append([note for note in json.loads(capsys.readouterr().out)["Notes"] if note.startswith("Read")])
    assert notes == [[], ["Read 0 of 3 files; the metrics of unchanged files were kept from earlier checks"], []]


def test_rows_are_those_of_every_file(folder, history):
    put(folder, "3.parquet", id=[1], name=["ann"])
    for _ in range(2):
        kept, rejected = run(folder, 'IsUnique "id" labels=["on_fail"="quarantine"]', history=history).split()
        assert (kept.collect().height, rejected.collect()["id"].to_list()) == (5, [1, 1])


@pytest.mark.parametrize("options", [{"full": True}, {"record": False}])
def test_checks_that_keep_no_states(folder, history, options):
    run(folder, *RULES, history=history, **options)
    run(folder / "0.parquet", *RULES, history=history)
    assert not stored_files(history)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-8], lambda data: data[:-8] + bytes(8)])
@pytest.mark.parametrize("pattern", ["manifest", "*.keys"])
def test_a_damaged_cache_is_made_again(folder, history, pattern, damage):
    put(folder, "3.parquet", id=[1, 2], name=["ann", "bob"])
    checked(folder, history, *RULES)
    for path in filter(lambda path: path.match(pattern), stored_files(history)):
        path.write_bytes(damage(path.read_bytes()))
    assert [checked(folder, history, *RULES).files_read for _ in range(3)][::2] == [4, 0]


def test_a_cache_that_cannot_be_written_is_no_fault(folder, history):
    history.path.with_name("history.db.states").write_text("a file is in the way")
    assert [checked(folder, history, *RULES).files_read for _ in range(2)] == [3, 3]


def test_the_cache_keeps_to_its_size(folder, history, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 15_000)
    for dataset in "abc":
        run(folder, *RULES, history=history, dataset=dataset)
        assert 9_000 < sum(path.stat().st_size for path in stored_files(history)) <= 15_000
    for number in range(3, 8):
        put(folder, f"{number}.parquet", id=[10 * number], name=["ann"])
    checked(folder, history, *RULES, dataset="c")
    assert sum(path.stat().st_size for path in stored_files(history)) <= 15_000


def test_the_states_of_files_and_rules_that_are_gone_go_too(folder, history):
    checked(folder, history, RULES[0])
    (folder / "0.parquet").unlink()
    checked(folder, history, RULES[0])
    assert len(stored_files(history)) == 3
    for _ in range(8):
        run(folder, "RowCount > 0", history=history)
    assert len(stored_files(history)) == 1


def test_checks_at_the_same_time(folder, history):
    def check(number):
        return run(folder, *RULES[: 1 + number % 3], history=history).rules[0].evidence.failed

    for number in range(3):
        put(folder, "3.parquet", id=[1] * (number + 1), name="ann")
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(check, range(4))) == {number + 2}


def test_a_check_that_is_killed_while_it_stores_states(folder, history):
    checked(folder, history, *RULES)
    put(folder, "3.parquet", id=[1], name=["ann"])
    script = (
        "import os, pathlib, sys, dqdl\n"
        "pathlib.Path.replace = lambda *_: os.kill(os.getpid(), 9)\n"
        "dqdl.evaluate(sys.argv[1], 'Rules = [IsUnique \"id\"]', history=dqdl.History(sys.argv[2]))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, folder, history.path], check=False).returncode == -signal.SIGKILL
    )
    assert len(stored_files(history)) == 6
    for path in stored_files(history):
        os.utime(path, (0, 0))
    assert not checked(folder, history, *RULES).passed
    assert len(stored_files(history)) == 5
