"""Time checks inside PostgreSQL: `database.py URI [--rows N] [--runs N] [--soda PYTHON]`.

URI names a scratch database, in which the tables `bench_*` are made once. Each figure is of a whole process, and the
median of the runs. The targets are 1.3 times the same checks written by hand, within 200 MB; and for one indexed day
and for a job with nothing new, twice the time that a table of 1,000 rows takes.

The server has its default settings and runs on the same machine. Runs differ by about a tenth. dqdl's extra time goes
to one more scan, which finds the commonest offending values. For JSON, several rules with failing rows take another
scan, and another grouping for each key with repeats. A job with nothing new has the server count the older rows.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psycopg
from timing import CHECK, HERE, medians

COLUMNS = """order_id bigint, order_ref text, customer_id bigint, email text, status text, country text, currency text,
sku text, quantity bigint, amount float8, discount float8, weight_kg float8, order_date date, created_at timestamp"""
SMALL = 1_000
DAY_RULES = 'Rules = [IsComplete "email", ColumnValues "amount" <= 10000]'
JOB = """
sources: {{orders: {{path: "{uri}", bookmark: true, bookmark_keys: [order_id]}}}}
targets: {{copy: {{input: orders, path: out}}}}
"""


def table_of(uri: str, rows: int) -> str:
    from make_data import make_chunks

    name = f"bench_{rows}"
    with psycopg.connect(uri, autocommit=True) as connection:
        if connection.execute("SELECT to_regclass(%s)", [name]).fetchone() == (None,):
            with connection.transaction():
                connection.execute(f"CREATE TABLE {name} ({COLUMNS})")
                with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv, FREEZE)") as copy:
                    for chunk in make_chunks(rows, seed=1):
                        copy.write(chunk.write_csv(include_header=False))
                connection.execute(f"CREATE INDEX ON {name} (order_date); CREATE INDEX ON {name} (order_id)")
            connection.execute(f"VACUUM ANALYZE {name}")
    return name


def show(title: str, commands: dict[str, list], runs: int) -> dict:
    timings = medians(commands, runs)
    base = next(iter(timings.values())).wall
    for name, each in timings.items():
        print(f"{title:22} {name:16} {each.wall:7.2f} s {each.wall / base:5.2f} {each.megabytes:5.0f} MB", flush=True)
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("uri")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--soda", help="a Python that has peers/requirements-soda.txt installed")
    arguments = parser.parse_args()
    # In a process of its own, since a child's peak memory counts what its parent held.
    with ProcessPoolExecutor(1) as pool:
        names = {rows: pool.submit(table_of, arguments.uri, rows).result() for rows in (SMALL, arguments.rows)}
    uris = {rows: f"{arguments.uri}?table={name}" for rows, name in names.items()}
    large = [arguments.uri, names[arguments.rows]]
    check = [*CHECK, uris[arguments.rows], "--rules", HERE / "core.dqdl"]
    commands = {
        "by hand": [sys.executable, HERE / "baseline_postgres.py", *large],
        "dqdl": check,
        "dqdl, as JSON": [*check, "--format", "json"],
    }
    if arguments.soda:
        commands["Soda Core"] = [arguments.soda, HERE / "peers" / "with_soda.py", *large]
    timings = show("core.dqdl", commands, arguments.runs)
    outputs = {name: json.loads(each.output) for name, each in timings.items() if name != "dqdl"}
    ours = [rule["Result"] for rule in outputs.pop("dqdl, as JSON")["RuleResults"]]
    if any(output["verdicts"] != ours for output in outputs.values()):
        sys.exit(f"the verdicts differ: {ours} {outputs}")

    with tempfile.TemporaryDirectory(prefix="database-") as scratch:
        rules = Path(scratch, "day.dqdl")
        rules.write_text(DAY_RULES)
        day = ["--rules", rules, "--where", "order_date = '2024-03-01'"]
        show("one day", {f"{rows:,} rows": [*CHECK, uri, *day] for rows, uri in uris.items()}, 5 * arguments.runs)
        jobs = {}
        for rows, uri in uris.items():
            (job := Path(scratch, str(rows), "job.yaml")).parent.mkdir()
            job.write_text(JOB.format(uri=uri))
            jobs[f"{rows:,} rows"] = [*CHECK[:-1], "job", "run", job]
            subprocess.run(jobs[f"{rows:,} rows"], check=True, capture_output=True)
        show("job with nothing new", jobs, 5 * arguments.runs)


if __name__ == "__main__":
    main()
