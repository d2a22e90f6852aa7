"""Jobs whose values must not change on the way, for each engine to run."""

import polars as pl
import yaml


def gate(rule, *others):
    rules = ", ".join([f'{rule} labels=["on_fail"="quarantine"]', *others])
    return f"check: {{rules: 'Rules = [{rules}]', quarantine: out/rejected}}"


DIRTY = "id,amt\n1,-0.50\n2,n/a\n3,0.75\n4,3000000000\n"
CODES = "id,phone,sku,version,day,ok\n1,+4930123456,12E3,1.10,5/31/2021,TRUE\n2,+4930123457,7E1,2.50,06/01/2021,False\n"
COPYING_STEPS = [
    "select: [id, phone, sku, version, day, ok]",
    "rename: {id: id}",
    "filter: version > 1 and day > '2021-01-01'",
    "derive: {id: id + 0}",
    "drop_duplicates: true",
    "sql: select * from s0 where version < 9 order by id",
    "sql: with a as (select id, phone, sku, version v, day d, ok from s0) "
    "select id, phone, sku, v version, d day, ok from a",
    "{input: [s0, s0], union: distinct}",
    "{input: [s0, s0], join: {'on': id, how: semi}}",
    gate('ColumnValues "id" < 3'),
]
LOSSES = [
    ("cast(amt as double)", "$12", "try_cast(amt as double)"),
    ("double(amt)", "$12", "try_cast(amt as double)"),
    ("amt * 2", "$12", "try_cast(amt as double) * 2"),
    ("sum(amt)", "$12", "sum(try_cast(amt as double))"),
    ("to_date(amt)", "$12", "try_cast(amt as date)"),
    ("to_timestamp(amt, 'yyyy')", "$12", "try_to_timestamp(amt, 'yyyy')"),
    ("q * q", "50000 * 50000", "try_multiply(q, q)"),
    ("big + q", "9223372036854775807 + 50000", "try_add(big, q)"),
    (" + ".join(["q * 2000"] * 25), " + ", "try_add(q, 2147483647)"),
    ("cast(big as int)", "9223372036854775807", "try_cast(big as int)"),
    ("cast(q as decimal(4,0))", "50000", "try_cast(q as decimal(4,0))"),
    ("sum(big)", "", "try_sum(big)"),
    ("amt + interval 1 hour", "$12", "try_cast(amt as timestamp) + interval 1 hour"),
]


def define(project, rows, *steps, source=None, target=None, engine="polars"):
    """Each step is YAML, and reads the one before it unless it says otherwise."""
    project.write("in.csv", rows)
    given = [yaml.safe_load(step) for step in steps]
    inputs = [{} if "sql" in step else {"input": f"s{at}"} for at, step in enumerate(given)]
    job = {
        "engine": engine,
        "sources": {"s0": {"path": "in.csv", **(source or {})}},
        "steps": {f"s{at + 1}": inputs[at] | step for at, step in enumerate(given)},
        "targets": {"clean": {"input": f"s{len(steps)}", "path": "out/clean", "mode": "overwrite", **(target or {})}},
    }
    project.define(yaml.safe_dump({key: part for key, part in job.items() if part}, sort_keys=False))


def assert_characters_are_kept(project, step, engine):
    rows = CODES + "3,+4930123458,1E1,3.00,6/2/2021,true\n" * step.startswith("check")
    define(project, rows, step, target={"format": "csv"}, engine=engine)
    project.load()
    lines = [line for file in project.files("out/clean") if file.suffix == ".csv" for line in file.read_text().split()]
    assert set(lines) == set(CODES.split())


def assert_no_fraction_is_cut(project, engine):
    define(project, "id,amt\n1,-0.50\n2,\n3,0.75\n", "filter: trim(amt) > 0", engine=engine)
    project.load()
    assert project.ids() == [3]
    for amounts, state in ((["-1", "2.00", None], "succeeded"), (["-1", "0.75", None], "failed")):
        project.write("in.parquet", pl.DataFrame({"amt": amounts}))
        define(project, "", "filter: trim(amt) > 0", source={"path": "in.parquet"}, engine=engine)
        run = project.run()
        assert (run.record.state, project.read().rows()) == (state, [("2.00",)]), run.record.message
    assert ("cast it to double" in run.record.message, "0.75" in run.detail) == (True, True)


def assert_json_keeps_digits(project, engine):
    rows = "id,ph,ver,x,day\n1,+49301,1.10,.5,5/31/2021\n2,+1555,1.1,+2.,\n3,,,-1E3,\n"
    define(project, rows, target={"format": "jsonl"}, engine=engine)
    project.load()
    assert sorted(line for file in project.files("out/clean") for line in file.read_text().split()) == [
        '{"id":1,"ph":"+49301","ver":1.10,"x":0.5,"day":"2021-05-31"}',
        '{"id":2,"ph":"+1555","ver":1.1,"x":2,"day":null}',
        '{"id":3,"ph":null,"ver":null,"x":-1E3,"day":null}',
    ]


def assert_loss_stops(project, lossy, value, lenient, engine):
    rows = "amt,q,big\n$12,50000,9223372036854775807\n$12,50000,9223372036854775807\n"
    define(project, rows, f"sql: select {lossy} v from s0", source={"types": {"q": "int"}}, engine=engine)
    run = project.run()
    assert (run.record.state, "try_" in run.record.message, project.files()) == ("failed", True, []), run.record.message
    assert value in run.detail
    assert not value.strip(" +") or value not in run.record.message
    define(project, rows, f"sql: select {lenient} v from s0", source={"types": {"q": "int"}}, engine=engine)
    project.load()
    assert project.read().select(pl.col("v").is_null().all()).item()
