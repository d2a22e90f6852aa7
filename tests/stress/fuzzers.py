"""For each parser, a maker of awkward input and what must hold of it. A DqdlError is the only thing it may raise."""

import re
import textwrap
from pathlib import Path

import polars as pl

import dqdl
from catalog_adapter.catalog.hive_types import hive_type, parse_type
from catalog_adapter.jobs.definition.job_file import load_job
from catalog_adapter.jobs.definition.schema import JOB
from catalog_adapter.workflows.schema import WORKFLOW
from catalog_adapter.workflows.workflow_file import load_workflow
from dqdl import regexes
from dqdl.lint import lint
from dqdl.rules.registry import rule_types
from dqdl.syntax.formatter import format_text
from tests.regexes import generate
from tests.sql import corpus, harness
from tests.syntax.test_properties import SAMPLE

NUMBERS = [
    "0",
    "1",
    "-1",
    "0.5",
    "38",
    "1000000",
    str(2**31),
    str(2**63),
    "9" * 399,
    "9" * 5000,
    "0." + "0" * 390 + "1",
]
ODD = ["\0", "\ud800", "\udcff", "\ufeff", "\x1b[2J", "\u2028", "\x85", "\r", "\n", "\t", "²", "٣", "İ", "😀", *"\"'\\"]
FILES = {
    "r.dqdl": "Rules = [RowCount > 0]",
    "j.yaml": "sources: {a: t.csv}\ntargets: {b: {input: a, path: out}}",
    "f.py": "def f(frame):\n    return frame\n",
    "t.csv": "a,b\n1,x\n",
    "t.log": "10.0.0.1 GET /a 200\n\naab é\n",
    "t.json": '{"a": {"b": [{"c": 1}, {"c": [2]}]}, "d": [[{"e": null}]], "": 3}',
}
_PIECE = re.compile(r"[\w.]+|\s+|.", re.DOTALL)


def mutated(random, text, words):
    """With up to three pieces replaced, dropped, repeated many times, or nested deeply."""
    pieces = _PIECE.findall(text)
    for _ in range(random.choice([0, 0, 1, 1, 1, 2, 3])):
        at, roll = random.randint(0, len(pieces)), random.random()
        numbers = [place for place, piece in enumerate(pieces) if piece[:1].isdigit()]
        if roll < 0.2 and numbers:
            pieces[random.choice(numbers)] = random.choice(NUMBERS)
        elif roll < 0.24:
            pieces.insert(at, "".join(pieces[at : at + random.randint(1, 6)])[:40] * random.choice([2, 101, 1500]))
        elif roll < 0.28:
            (opening, closing), depth = random.choice(["()", "[]", "{}"]), random.choice([1, 49, 99, 1500])
            pieces[at : at + 1] = [opening * depth, *pieces[at : at + 1], closing * depth]
        else:
            pieces[at : at + random.randint(0, 2)] = [random.choice(random.choice([words, words, ODD, NUMBERS, [""]]))]
    return "".join(pieces)


_OPERANDS = [
    *NUMBERS,
    *["last()", "avg(last(3))", "index(last(5), 2)", "std(last(1000000))", "abs(-1)", "now()", "NULL", "EMPTY", "$s"],
    *[
        '"0001-01-01"',
        '"9999-12-31 23:59:59-18:00"',
        '"9:30 PM"',
        '"x"',
        "365000 days",
        "5 TB",
        "(now() - 365000 days)",
    ],
]


def ruleset(random):
    def operand():
        joined = f"{random.choice(_OPERANDS)} {random.choice('+-*/')} " if random.random() < 0.2 else ""
        return joined + random.choice(_OPERANDS)

    def rule():
        example = random.choice(list(rule_types().values())).example
        condition = random.choice(
            ["> {}", "= {}", "<= {}", "between {} and {}", "not between {} and {}", "in [{}, {}]"]
        )
        replaced = re.split(" [<>=]| between | in ", example)[0] + " " + condition.format(operand(), operand())
        return random.choice([example, replaced, f"({example}) or ({replaced})", f'{example} where "a > 1"'])

    text = SAMPLE if random.random() < 0.15 else f's = ["a"] Rules = [\n{rule()}, # why\n{rule()}\n]'
    return mutated(random, text, _PIECE.findall(SAMPLE) + _OPERANDS)


def read_ruleset(text):
    assert all(finding.render(False) for finding in lint(text))
    parsed = dqdl.parse(text)
    formatted = format_text(text, parsed)
    assert dqdl.parse(formatted) == dqdl.parse(str(parsed)) == parsed
    assert format_text(formatted, parsed) == formatted


_YAML = [
    *[
        "&x ",
        "*x",
        "&y [*y]",
        "<<: *x",
        "<<: [*x]",
        "!!binary ",
        "!a ",
        "? ",
        "- ",
        ": ",
        "|",
        ">-",
        "---\n",
        "%YAML 1.1\n",
    ],
    *["~", "${p}", "${", '"\\0"', '"\\ud800"', '"\\UFFFFFFFF"', "#", "n" * 300, "~nobody/a", "sqlite:///a", "a://["],
]
_USUAL = ("input", "path", "targets", "parameters", "steps", "database", "schedule", "rules")
_TEXTS = {
    "path": ["t.csv", "out", "out/${p}", "s3://b/k", "postgresql://u:p@127.0.0.1:1/d?table=t"],
    "table": ["d.t"],
    "rules": ["r.dqdl", "'Rules = [IsComplete a]'"],
    "check": ["r.dqdl"],
    "job": ["j.yaml"],
    "python": ["f.py:f"],
    "sql": ["select * from a where 1 > ${p}"],
    "type": ["decimal(10,2)"],
    "timezone": ["Europe/Berlin"],
    "webhook_env": ["HOOK"],
    "schedule": ["cron(0/5 6-8 ? 2 2#5 2024-2030/2)", "cron(0 0 31W * ? *)", "cron(1 1 LW * ? *)", "0-30/5 0 29 2 1-5"],
}


def _document(random, schema, key=""):
    """YAML that follows a schema, most of the time."""
    schema = random.choice(schema.get("anyOf", [schema]))
    match schema["type"]:
        case "object" if known := schema.get("properties"):
            chosen = [*schema["required"], *random.sample(list(known), random.choice([1, 1, 2]))]
            chosen += [name for name in _USUAL if name in known and random.random() < 0.9]
            if "crawl" in known:  # a task does one thing
                chosen = [random.choice(["job", "check", "crawl"]), *random.sample(list(known), random.randint(0, 1))]
            entries = {name: _document(random, known[name], name) for name in chosen}
        case "object":
            name = {"sources": "a", "steps": "b", "targets": "c", "parameters": "p"}.get(key, random.choice("ab"))
            entries = {name: _document(random, schema["additionalProperties"])}
        case "array":
            return "\n- " + _document(random, schema["items"], key).replace("\n", "\n  ")
        case "string":
            texts = ["90s", "5%"] if "pattern" in schema and key != "name" else ["a"]
            return (
                random.choice(schema.get("enum") or _TEXTS.get(key, texts)) if random.random() < 0.97 else _odd(random)
            )
        case kind:
            return {"boolean": "true", "null": "null"}.get(kind, "1")
    if "parameters" in entries and random.random() < 0.8:
        entries["parameters"] = "{p: 1}"
    return "".join(textwrap.indent(f"\n{name}: {value}", "  ") for name, value in entries.items())


def _odd(random):
    return random.choice([*_YAML, "9" * 400 + "h", "0." + "1" * 5000 + "%", '""', "r.dqdl", ".", "/"])


def job(random):
    return mutated(random, _document(random, JOB), _YAML)


def workflow(random):
    return mutated(random, _document(random, WORKFLOW), _YAML)


def _saved(text):
    (path := Path("fuzzed.yaml")).write_bytes(text.encode(errors="surrogatepass"))
    return path


def read_job(text):
    assert load_job(_saved(text)).sources


def read_workflow(text):
    assert load_workflow(_saved(text)).tasks


_GROK = ["%{IP:ip}", "%{WORD:w:string}", "%{INT:n:int}", "%{URI}", "(?<x>a{2})", "%{DATA:_unmatched}", "%{MINE:m}"]
_REGEX = [
    *generate.DEBRIS,
    "(?V1)",
    "(?L)",
    "(?a)",
    "(?r)",
    "(?R)",
    "(?1)",
    "{e<=2}",
    "(?(1)a|b)",
    "(*SKIP)",
    "\\K",
    "\\L<a>",
]


def grok(random):
    parts = [*random.sample(_GROK, random.randint(1, 3)), generate.pattern(random) if random.random() < 0.3 else ""]
    return mutated(random, " ?".join(parts), _GROK + _REGEX)


def read_grok(text):
    assert dqdl.read("t.log", grok=text, grok_patterns="MINE (?:%{WORD}){1,3}").frame.collect().height == 2


def hive(random):
    def written(depth):
        if not depth or random.random() < 0.3:
            return random.choice(["int", "DOUBLE PRECISION", "decimal(10, 2)", "varchar(5)", "void", "struct<>"])
        form = random.choice(["array<{}>", "map<{},{}>", "struct<a:{}, `b``c`:{}>"])
        return form.format(written(depth - 1), written(depth - 1))

    return mutated(random, written(3), [*"<>,:`() ", "array<", "struct<a:", "decimal", "`*`"])


def read_hive(text):
    dtype = parse_type(text)
    assert parse_type(hive_type(dtype)) == dtype
    assert pl.DataFrame(schema={"a": dtype}).is_empty()


def java_regex(random):
    return mutated(random, generate.pattern(random), generate.DEBRIS + generate.ESCAPES + generate.COUNTS)


def read_java_regex(text):
    regexes.validate(text)
    assert regexes.search(text, "aab é") in (True, False)


def json_path(random):
    steps = [".a", ".b", "[0]", "[1]", "[*]", ".*", "['d']", '[""]', "..", ".c"]
    return mutated(random, "$" + "".join(random.choices(steps, k=random.randint(0, 4))), steps)


def read_json_path(text):
    assert dqdl.read("t.json", json_path=text).frame.collect().height <= 3


_QUERIES = [
    case if family.startswith("queries") else f"select {case} from primary"
    for family in corpus.families()
    for case in corpus.cases(family)
]
_SQL = [*sorted({*_PIECE.findall(" ".join(_QUERIES))}), *[*"()[]{},.:?@$", "->", "::", "${a}", " join crm "] * 20]


def sql(random):
    return mutated(random, random.choice(_QUERIES), _SQL)


def read_sql(text):
    assert harness.session().query(text).width


FUZZERS = {
    "ruleset": (ruleset, read_ruleset),
    "sql": (sql, read_sql),
    "job": (job, read_job),
    "workflow": (workflow, read_workflow),
    "grok": (grok, read_grok),
    "hive": (hive, read_hive),
    "java_regex": (java_regex, read_java_regex),
    "json_path": (json_path, read_json_path),
}
