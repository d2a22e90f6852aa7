"""Compare imported rules with the tools that they came from: `agreement.py DBT DATACONTRACT [TABLES]`.

Each is the path of that program, in an environment of its own: dbt-duckdb, and datacontract-cli[duckdb]. The tables are
small and random, with nulls, duplicates and values on the bounds. It exits with 1 if any verdict differs.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import polars as pl
import yaml

import dqdl
from catalog_adapter.interchange.dbt import import_dbt
from catalog_adapter.interchange.odcs import import_odcs

QUIET = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
PARENTS = pl.DataFrame({"id": [1, 2, 2, 3, None]})
DBT_TESTS = [
    ("n", "not_null", {}),
    ("s", "unique", {}),
    ("n", "unique", {"config": {"where": "\"s\" != 'a'"}}),
    ("n", "unique", {"config": {"error_if": ">1"}}),
    ("s", "not_null", {"config": {"severity": "warn"}}),
    ("n", "not_null", {"config": {"error_if": ">= 2", "where": "s like 'a%'"}}),
    ("s", "accepted_values", {"arguments": {"values": ["a", "ab", "abc"]}}),
    ("s", "accepted_values", {"arguments": {"values": ["a", ""]}, "config": {"error_if": ">1", "warn_if": ">0"}}),
    ("n", "accepted_values", {"arguments": {"values": [1, 2, 3]}}),
    ("n", "accepted_values", {"arguments": {"values": [0, 1, 2], "quote": False}}),
    ("n", "relationships", {"arguments": {"to": "ref('parents')", "field": "id"}}),
]
PROPERTIES = [
    ("n", {"required": True}),
    ("s", {"unique": True}),
    ("n", {"primaryKey": True}),
    *(("n", {"logicalTypeOptions": {each: 1}}) for each in ("minimum", "exclusiveMinimum")),
    *(("n", {"logicalTypeOptions": {each: 3}}) for each in ("maximum", "exclusiveMaximum")),
    *(
        ("s", {"logicalTypeOptions": each})
        for each in ({"minLength": 1}, {"maxLength": 2}, {"pattern": "b"}, {"pattern": "^a+$"})
    ),
    ("n", {"quality": [{"metric": "nullValues", "mustBeLessThan": 2}]}),
    ("n", {"quality": [{"metric": "nullValues", "unit": "percent", "mustBeLessOrEqualTo": 25}]}),
    ("s", {"quality": [{"metric": "missingValues", "arguments": {"missingValues": [None, ""]}, "mustBe": 0}]}),
    ("s", {"quality": [{"metric": "missingValues", "arguments": {"missingValues": ["A"]}, "mustBe": 0}]}),
    (
        "s",
        {"quality": [{"metric": "invalidValues", "arguments": {"validValues": ["a", "ab"]}, "mustBeBetween": [0, 1]}]},
    ),
    ("s", {"quality": [{"metric": "invalidValues", "arguments": {"pattern": "^a"}, "mustBe": 0}]}),
    ("n", {"quality": [{"metric": "duplicateValues", "mustBe": 1}]}),
    (
        "n",
        {"quality": [{"type": "sql", "query": "select count({property}) from {object}", "mustNotBeBetween": [2, 3]}]},
    ),
    (None, {"quality": [{"metric": "rowCount", "mustBeBetween": [2, 4]}]}),
    (None, {"quality": [{"metric": "duplicateValues", "arguments": {"properties": ["n", "s"]}, "mustBe": 0}]}),
]


def table(seed: int) -> pl.DataFrame:
    draw = random.Random(seed)
    rows = draw.randint(1, 6)
    numbers, texts = draw.sample([0, 1, 2, 3, 4, None], 3), draw.sample(["a", "A", "ab", "abc", "", "a ", None], 3)
    return pl.DataFrame(
        {"n": draw.choices(numbers, k=rows), "s": draw.choices(texts, k=rows)}, {"n": pl.Int64, "s": pl.String}
    )


def our_verdict(data: pl.DataFrame, rules: str) -> str:
    result = dqdl.evaluate(data, rules, references={"parents": PARENTS})
    return "fail" if not result.passed else "pass" if all(rule.passed for rule in result.rules) else "warn"


def with_dbt(program: str, tables: list[pl.DataFrame]) -> list[tuple[object, str, str]]:
    Path("models").mkdir()
    profile = {
        "outputs": {
            "only": {"type": "duckdb", "path": "d.duckdb", "settings": {"autoinstall_known_extensions": False}}
        },
        "target": "only",
    }
    Path("profiles.yml").write_text(yaml.safe_dump({"p": profile}))
    Path("dbt_project.yml").write_text("name: p\nprofile: p\n")
    models = {f"t{at}": data for at, data in enumerate(tables)}
    for name, data in {**models, "parents": PARENTS}.items():
        data.write_parquet(f"{name}.parquet")
        Path(f"models/{name}.sql").write_text(f"select * from '{name}.parquet'")

    def schema(names: list[str], places: list[int]) -> str:
        def tests(model: str) -> list[dict]:
            chosen = ((at, *DBT_TESTS[at]) for at in places)
            return [{kind: {"name": f"{model}_{at}", "column_name": name, **more}} for at, name, kind, more in chosen]

        return json.dumps({"models": [{"name": each, "data_tests": tests(each)} for each in names]})

    Path("models/schema.yml").write_text(schema(list(models), list(range(len(DBT_TESTS)))))
    subprocess.run([program, "build", "--quiet"], env=os.environ | QUIET, check=False, capture_output=True)
    results = json.loads(Path("target/run_results.json").read_text())["results"]
    theirs = {each["unique_id"].split(".")[2]: each["status"] for each in results}
    found = []
    for at, test in enumerate(DBT_TESTS):
        Path("one.yml").write_text(schema(["t"], [at]))
        (ours,) = import_dbt([Path("one.yml")])
        found += [(test, our_verdict(data, ours.text), theirs[f"{name}_{at}"]) for name, data in models.items()]
    return found


def with_datacontract(program: str, tables: list[pl.DataFrame]) -> list[tuple[object, str, str]]:
    cases, schema = {}, []
    for number, data in enumerate(tables):
        for at, (name, check) in enumerate(PROPERTIES):
            cases[model := f"c{number}_{at}"] = data, (name, check)
            data.write_parquet(f"{model}.parquet")
            columns = [
                {"name": each, "logicalType": kind, **(check if each == name else {})}
                for each, kind in (("n", "integer"), ("s", "string"))
            ]
            schema.append({"name": model, "properties": columns, **({} if name else check)})
    server = {"server": "here", "type": "local", "format": "parquet", "path": "./{model}.parquet"}
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "c", "version": "1", "status": "draft"}
    Path("contract.yaml").write_text(json.dumps({**head, "servers": [server], "schema": schema}))
    command = [program, "test", "contract.yaml", "--output", "found.json", "--output-format", "json"]
    subprocess.run(command, env=os.environ | QUIET, check=False, capture_output=True)
    # It does not test types in Parquet, and warns of that.
    checks = [each for each in json.loads(Path("found.json").read_text())["checks"] if each["type"] != "field_type"]
    theirs = dict.fromkeys((each.get("model") for each in checks), "pass")
    theirs |= {
        each.get("model"): "fail" if each["result"] == "failed" else each["result"]
        for each in checks
        if each["result"] != "passed"
    }
    imported = import_odcs(Path("contract.yaml"))
    return [(cases[each.name][1], our_verdict(cases[each.name][0], each.text), theirs[each.name]) for each in imported]


def main() -> None:
    tables, differs = list(map(table, range(int(sys.argv[3]) if sys.argv[3:] else 20))), False
    for name, compare, program in (
        ("dbt", with_dbt, sys.argv[1]),
        ("datacontract-cli", with_datacontract, sys.argv[2]),
    ):
        with tempfile.TemporaryDirectory(prefix="agreement-") as scratch:
            os.chdir(scratch)
            found = compare(program, tables)
        apart = Counter(f"  {check}: ours {ours}, theirs {theirs}" for check, ours, theirs in found if ours != theirs)
        print(f"{name}: {len(found) - apart.total()} of {len(found)} agree", dict(Counter(each[2] for each in found)))
        print(*(f"{line} ({count})" for line, count in apart.items()), sep="\n", flush=True)
        differs |= bool(apart)
    sys.exit(differs)


if __name__ == "__main__":
    main()
