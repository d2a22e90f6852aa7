"""However the files, the rules and the options change, a check with stored states answers as a full one does."""

import os
import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

import dqdl
from dqdl.engines.row_limits import limited
from tests.incremental.helpers import NOW, checked, rewrite_unseen

_QUICK = 4
EXAMPLES = int(os.environ.get("DQDL_EXAMPLES", _QUICK))  # with any other number, the examples are new each time
RULES = [
    "RowCount > 8",
    'Completeness "name" > 0.7',
    'IsUnique "id"',
    'IsPrimaryKey "id" "name"',
    'Uniqueness "size" > 0.5',
    'UniqueValueRatio "name" > 0.2 where "size > 0"',
    'DistinctValuesCount "name" < 4',
    'Entropy "id" > 1',
    "DuplicateRowCount = 0",
    'ColumnValues "id" < 20',
    'ColumnValues "name" in ["a", "b"]',
    'ColumnValues "name" matches "[a-z]+" with threshold > 0.5',
    'ColumnValues "size" >= 0 where "name <> \'a\'"',
    'ColumnValues "day" > (now() - 3 days)',
    'ColumnValues "part" = 1',
    'ColumnLength "name" = 1',
    'Mean "size" > 1',
    'Sum "id" > 50',
    'StandardDeviation "size" < 3',
    'ColumnCorrelation "id" "size" > 0',
    'ColumnDataType "id" = "INTEGER"',
    'IsComplete "name" where "day < current_date()"',
    'IsComplete "name" where "id > (select avg(id) from primary)"',
    'IsComplete "extra"',
    'ReferentialIntegrity "id" "known.id" > 0.5',
    'CustomSql "select count(distinct name) from primary" > 2',
    '(IsUnique "id") or (ColumnValues "size" > 0)',
]
NAMES = ["part=1/a", "part=1/b", "part=2/c", "part=2/d", "part=x/e"]
COLUMNS = {
    "id": st.sampled_from([None, *range(1, 25)]),
    "name": st.sampled_from([None, "a", "b", "NA", "é", "a longer name than eight bytes"]),
    "size": st.sampled_from([None, -0.0, 0.0, 1.5, -2.25, 7.0]),
    "day": st.sampled_from([None, *(NOW.date() + timedelta(days) for days in (-5, -2, 0, 2))]),
}
SCHEMA = {"id": pl.Int64, "name": pl.String, "size": pl.Float64, "day": pl.Date}
VARIANTS = [
    *[lambda rows: rows] * 5,
    lambda rows: rows.with_columns(pl.col("id") / 2),
    lambda rows: rows.with_columns(pl.col("id").cast(pl.String).fill_null("n/a")),
    lambda rows: rows.with_columns(extra=pl.col("id")),
    lambda rows: rows.drop("size"),
    lambda rows: rows.rename({"name": "Name"}),
]
READ_OPTIONS = [{}, {}, {"null_values": ["NA"]}, {"types": {"id": "string"}}, {"types": {"id": "double"}}]
OPTIONS = [{}, {}, {"composite": "row"}, {"by": ["part"]}, {"by": ["name"]}, {"now": NOW + timedelta(3)}]
CONDITIONS = ["id > 5", "name <> 'a'", "length(id) = 1", "day < current_date()", "id > (select min(id) from primary)"]
OPTIONS += [{"where": f"{each} or {each.split()[0]} is null"} for each in CONDITIONS]

frames = st.builds(
    lambda rows, change: change(pl.DataFrame(rows, SCHEMA)),
    st.lists(st.fixed_dictionaries(COLUMNS), min_size=1, max_size=6),
    st.sampled_from(VARIANTS),
)
rulesets = st.lists(st.sampled_from(RULES), min_size=6, max_size=12, unique=True)


class Changes(RuleBasedStateMachine):
    def __init__(self, suffix):
        super().__init__()
        self.root, self.suffix = Path(tempfile.mkdtemp()), suffix
        self.history = dqdl.History(self.root / "history.db")
        self.earlier = []
        self.reading, self.options = {}, {}

    def teardown(self):
        shutil.rmtree(self.root)

    @property
    def files(self):
        return sorted((self.root / "data").glob("*/*"))

    def write(self, name, rows):
        path = self.root / "data" / f"{name}.{self.suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.root / "draft"
        {"parquet": rows.write_parquet, "csv": rows.write_csv, "jsonl": rows.write_ndjson}[self.suffix](draft)
        (rewrite_unseen if path.exists() else Path.write_bytes)(path, content := draft.read_bytes())
        self.earlier.append((path, content))

    def check(self):
        try:
            table = dqdl.read(self.root / "data", **self.reading)
            if "where" in self.options:
                limited(table, self.options["where"], NOW)
        except dqdl.SourceError:  # no file or row is left, or a CSV file is too short to show its layout
            return
        except dqdl.UsageError:  # the condition does not fit the columns
            return
        if set(self.options.get("by", ())) <= set(table.columns):
            references = {"known": self.root / "known.parquet"}
            checked(
                self.root / "data",
                self.history,
                *self.rules,
                reading=self.reading,
                references=references,
                **self.options,
            )

    @initialize(first=frames, second=frames, rules=rulesets)
    def start(self, first, second, rules):
        self.write(NAMES[0], first)
        self.write(NAMES[2], second)
        self.rules = rules
        self.change_the_reference([1, 2, 3])

    @rule(name=st.sampled_from(NAMES), rows=frames)
    def add_or_change(self, name, rows):
        self.write(name, rows)
        self.check()

    @precondition(lambda self: self.files)
    @rule(data=st.data())
    def remove(self, data):
        files = self.files
        files[data.draw(st.integers(0, len(files) - 1))].unlink()
        self.check()

    @rule(data=st.data())
    def restore(self, data):
        path, content = self.earlier[data.draw(st.integers(0, len(self.earlier) - 1))]
        (rewrite_unseen if path.exists() else Path.write_bytes)(path, content)
        self.check()

    @rule(rules=rulesets)
    def change_the_rules(self, rules):
        self.rules = rules
        self.check()

    @rule(reading=st.sampled_from(READ_OPTIONS), options=st.sampled_from(OPTIONS))
    def change_the_options(self, reading, options):
        self.reading, self.options = reading, options
        self.check()

    @rule(ids=st.lists(st.integers(1, 25), min_size=1, max_size=20))
    def change_the_reference(self, ids):
        pl.DataFrame({"id": ids}).write_parquet(self.root / "known.parquet")
        self.check()

    @rule(place=st.integers(0, 50), damage=st.sampled_from(["remove", "cut", "zero"]))
    def damage_the_cache(self, place, damage):
        if stored := sorted(self.root.glob("*.states/*/*"), key=lambda path: path.stat().st_size):
            path = stored[place % len(stored)]
            content = path.read_bytes()
            path.write_bytes(content[:-8] + (bytes(8) if damage == "zero" else b""))
            if damage == "remove":
                path.unlink()
        self.check()


@pytest.mark.parametrize(("suffix", "sample_rows"), [("parquet", 2), ("csv", 2), ("csv", 1000), ("jsonl", 2)])
@pytest.mark.soak
def test_answers_equal_a_full_checks(suffix, sample_rows, monkeypatch):
    monkeypatch.setattr("dqdl.sources.inference.inferred_columns.SAMPLE_ROWS", sample_rows)
    limits = settings(max_examples=EXAMPLES, stateful_step_count=8, derandomize=EXAMPLES == _QUICK, phases=["generate"])
    run_state_machine_as_test(lambda: Changes(suffix), settings=limits)
