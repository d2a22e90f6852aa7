"""Time each way into the product against reading the same data with Polars: `breadth.py FOLDER [CASE...]`.

Figures are CPU seconds of whole processes, the least of `RUNS`. Each case has the ratio that it should keep within.

Where the time goes:

- Every case. Importing dqdl, Lark and NumPy takes about as long as importing Polars. The regex on e-mail addresses
  takes a third of the time that reading the Parquet file does, and batches take fresh memory, which a bare read reuses.
- Text files. Every row's shape is proved before Polars reads it, and every number and date is tested before it is
  cast. Gzip, JSON and Avro are first copied to temporary files. JSON is parsed by Arrow, which is slower than Polars
  but refuses an unexpected key or type.
- Many files. Each Parquet footer is checked in Python.
- Rows and reports. They read the table again, with all its columns. A report does so for its explanation and for its
  samples. The Avro case has few enough rows to be explained unasked.
- Recommending. One pass profiles the table and keeps its rows. A sample is searched, and then some 70 rules are
  tried on all rows.

A CustomSql joins the other rules' scan if it only takes `count`, `sum`, `avg`, `min` or `max` of one table, or counts
the groups with `having count(*) > 1`. Its keys are then held in bounded memory, so `count(distinct ...)` of millions of
repeated texts takes almost twice as long as DuckDB would. If the table is CSV or lies in S3, and has 8 MiB or more,
that scan also copies what other queries read to TMPDIR. Other tables are read again by each query, which for Parquet on
disk is quicker than the copy. The exit status is 1 if any case is over its target.
"""

import gzip
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import polars as pl

HERE = Path(__file__).resolve().parent
ROWS, RUNS = 2_000_000, 2


class Workload(NamedTuple):
    table: pl.DataFrame
    rules: Path  # a folder with core, sql, types and keys .dqdl
    day: str  # a date column
    key: str  # the column that keys.dqdl looks up in `known`


def write_forms(work: Workload) -> None:
    table = work.table
    table.write_parquet("t.parquet")
    table.with_columns(_day=pl.col(work.day)).write_parquet("days", partition_by="_day")
    table.select(pl.col(work.key).drop_nulls().unique()).write_parquet("known.parquet")
    table.write_csv("t.csv")
    table.write_csv("quoted.csv", quote_style="always")
    european = {
        "separator": ";",
        "decimal_comma": True,
        "date_format": "%d.%m.%Y",
        "datetime_format": "%d.%m.%Y %H:%M:%S",
    }
    table.write_csv("european.csv", line_terminator="\r\n", **european)  # type: ignore[arg-type]
    Path("titled.csv").write_bytes("Relevé exporté\n\n".encode("cp1252") + Path("t.csv").read_bytes())
    Path("t.csv.gz").write_bytes(gzip.compress(Path("t.csv").read_bytes(), 1))
    table.write_ndjson("t.jsonl")
    pl.read_parquet("t.parquet", n_rows=ROWS // 4).rechunk().write_avro("t.avro", name="row")


def cases(work: Workload) -> dict[str, tuple[list[str], list[str], float]]:
    def python(code: str) -> list[str]:
        return [sys.executable, "-c", f"import polars as pl\n{code}"]

    def read(scan: str) -> list[str]:
        return python(f"pl.{scan}.sink_batches(lambda batch: None)")

    def dqdl(*words: str) -> list[str]:
        return [str(Path(sys.executable).with_name("dqdl")), *words]

    def check(data: str, rules: str = "core", *flags: str) -> list[str]:
        return dqdl("check", data, "--rules", str(work.rules / f"{rules}.dqdl"), *flags)

    parquet, csv = read("scan_parquet('t.parquet')"), read("scan_csv('t.csv')")
    european = read("scan_csv('european.csv', separator=';', decimal_comma=True)")
    pandas = "import pandas, dqdl, pathlib\nframe = pandas.read_parquet('t.parquet')"
    return {
        "parquet": (check("t.parquet"), parquet, 2.2),
        "partitions": (check("days"), read("scan_parquet('days')"), 2.2),
        "csv": (check("t.csv"), csv, 2.2),
        "csv-quoted": (check("quoted.csv"), read("scan_csv('quoted.csv')"), 2.5),
        "csv-european": (check("european.csv"), european, 2.5),
        "csv-titled-1252": (check("titled.csv"), csv, 3.5),
        "csv-gzip": (check("t.csv.gz"), read("scan_csv('t.csv.gz')"), 2.5),
        "jsonl": (check("t.jsonl"), read("scan_ndjson('t.jsonl')"), 2.2),
        "avro": (check("t.avro"), python("pl.read_avro('t.avro')"), 3),
        "pandas": (
            python(f"{pandas}\ndqdl.evaluate(frame, pathlib.Path({str(work.rules / 'core.dqdl')!r}))"),
            python(pandas),
            1.6,
        ),
        "sql-parquet": (check("t.parquet", "sql"), parquet, 3),
        "sql-csv": (check("t.csv", "sql"), csv, 4),
        "types-csv": (check("t.csv", "types"), csv, 2.5),
        "types-european": (check("european.csv", "types"), european, 3.5),
        "keys": (check("t.parquet", "keys", "--ref", "known=known.parquet"), parquet, 3.5),
        "rows": (
            check("t.parquet", "core", "--rows", "rows.parquet"),
            python("pl.scan_parquet('t.parquet').sink_parquet('copy.parquet')"),
            2,
        ),
        "html": (check("t.parquet", "core", "--html", "report.html"), parquet, 4),
        "profile": (dqdl("profile", "t.parquet"), parquet, 3),
        "recommend": (dqdl("recommend-rules", "t.parquet"), parquet, 7),
        "recommend-csv": (dqdl("recommend-rules", "t.csv"), csv, 7),
        "recommend-by-day": (dqdl("recommend-rules", "t.parquet", "--batch-by", work.day), parquet, 9),
    }


def cpu_seconds(command: list[str]) -> float:
    with Path("printed.txt").open("w") as printed:
        process = subprocess.Popen(command, stdout=printed, stderr=printed)
        _, status, usage = os.wait4(process.pid, 0)
    text = Path("printed.txt").read_text()
    if os.waitstatus_to_exitcode(status) not in (0, 1) or "could not run" in text or "Traceback" in text:
        sys.exit(f"could not run {command}: {text[-500:]}")
    return usage.ru_utime + usage.ru_stime


def run(work: Workload, names: list[str]) -> list[str]:
    """Works in the current folder, and returns the cases that are over their ratio."""
    if not Path("t.avro").exists():
        write_forms(work)
    over = []
    for name, (ours, floor, limit) in cases(work).items():
        if name in names or not names:
            spent, least = map(min, zip(*[(cpu_seconds(ours), cpu_seconds(floor)) for _ in range(RUNS)], strict=True))
            print(f"{name:18} {spent:6.2f} s {spent / least:5.1f}x reading (within {limit})", flush=True)
            over += [f"{name} {spent / least:.1f}x"] if spent > limit * least else []
    return over


if __name__ == "__main__":
    from make_data import make_chunks

    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    os.chdir(sys.argv[1])
    sys.exit(bool(run(Workload(pl.concat(make_chunks(ROWS, 1)), HERE, "order_date", "customer_id"), sys.argv[2:])))
