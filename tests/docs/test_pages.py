import importlib
import re
from functools import reduce

import pytest

from docs.write_command_reference import PAGE, arguments, parsers, reference
from dqdl_cli.main import COMMANDS, build_parser
from tests.docs.manual import PAGES, ROOT

MIB = 2**20
# The start of a row of limits.md, and the setting whose value that row gives.
LIMITS = {
    "Text": "dqdl.syntax.limits:MAX_CHARACTERS",
    "Words": "dqdl.syntax.limits:MAX_RULE_TOKENS",
    "Composites": "dqdl.syntax.limits:MAX_DEPTH",
    "A number": "dqdl.syntax.limits:MAX_DIGITS",
    "A duration": "dqdl.syntax.limits:MAX_DURATION.days",
    "`k`": "dqdl.syntax.limits:MAX_COUNT",
    "Mistakes": "dqdl.syntax.limits:MAX_MISTAKES",
    "A pattern": "dqdl.regexes.parser:MAX_LENGTH",
    "Groups and": "dqdl.regexes.classes:MAX_NESTING",
    "Groups in": "dqdl.regexes.backtracker:MAX_GROUPS",
    "Steps": "dqdl.regexes.backtracker:MAX_UNROLLED",
    "Reads": "dqdl.sql.plan:_MAX_SCANS",
    "Grouping": "dqdl.sql.analysis.selects:_MAX_GROUPING_SETS",
    "A row of": "dqdl.sources.delimited.text:MAX_ROW_BYTES",
    "Fields": "dqdl.sources.delimited.text_table:MAX_COLUMNS",
    "Expansion": "dqdl.sources.compression.streams:MAX_RATIO",
    "Nesting of": "dqdl.sources.inference.value_shapes:MAX_DEPTH",
    "Columns": "dqdl.sources.inference.value_shapes:MAX_COLUMNS",
    "Sparse": "dqdl.sources.inference.value_shapes:MAX_SPARSE_CELLS",
    "One JSON": "dqdl.sources.formats.json_cursor:MAX_RECORD_CHARACTERS",
    "One XML": "dqdl.sources.formats.xml:MAX_ROW_ELEMENTS",
    "An expanded": "dqdl.sources.formats.grok_patterns:MAX_EXPANDED_CHARACTERS",
    "A Hive": "catalog_adapter.catalog.hive_types:MAX_LENGTH",
    "A job": "catalog_adapter.runtime.document:MAX_BYTES",
    "Values": "catalog_adapter.runtime.document:MAX_NODES",
    "A crawled": "catalog_adapter.crawler.catalog_updates:_MAX_NAME_LENGTH",
    "The name of a partition": "catalog_adapter.jobs.targets.staged_files:_LONGEST_NAME",
    "The name of a schema": "catalog_adapter.jobs.targets.postgres:_LONGEST_NAME",
    "A connection to a": "dqdl.sources.databases.address:CONNECT_TIMEOUT_SECONDS",
    "A connection to S3": "dqdl.storage.s3:_CONNECT_TIMEOUT_SECONDS",
    "An answer": "botocore.endpoint:DEFAULT_TIMEOUT",
    "A read from": "dqdl.sources.databases.mysql:_READ_TIMEOUT_SECONDS",
    "A history or": "dqdl.storage.sqlite_files:_LOCK_WAIT_SECONDS",
    "`history.db`": "dqdl.history.database:FILE.version",
    "`catalog.db`": "catalog_adapter.catalog.storage:FILE.version",
    "`crawls.db`": "catalog_adapter.crawler.memory:_FILE.version",
    "`jobs/": "catalog_adapter.jobs.state.ledger:FORMAT",
    "`deliveries.db`": "catalog_adapter.jobs.state.deliveries:_FILE.version",
}


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_a_file_and_a_heading():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_names_every_command():
    assert [name for name in COMMANDS if f"dqdl {name}" not in text_of(PAGES[0])] == []


def test_the_readmes_index_links_every_page():
    index = text_of(PAGES[0]).partition("## Manual")[2].partition("\n## ")[0]
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in index] == []


def test_the_command_reference_has_every_action_and_flag():
    page = text_of(PAGE)
    for parser, _ in parsers(build_parser(list(COMMANDS))):
        assert parser.prog in page
        assert [flag for each in arguments(parser._actions) for flag in each.option_strings if flag not in page] == []


def test_the_python_reference_has_every_function_that_the_manual_calls():
    page = text_of(ROOT / "docs/reference/python.md")
    called = r"\b(?:dqdl|reports|recommender|jobs)\.(\w+)\("
    names = {name for each in PAGES for name in re.findall(called, text_of(each))}
    assert [name for name in sorted(names) if not re.search(rf"[`.]{name}\b", page)] == []


def test_the_command_reference_is_current():
    assert text_of(PAGE) == reference(), "run: python docs/write_command_reference.py"


def test_every_argument_has_help_that_can_be_printed():
    for parser, _ in parsers(build_parser(list(COMMANDS))):
        assert [each.dest for each in arguments(parser._actions) if not each.help] == [], parser.prog
        assert parser.format_help().startswith(f"usage: {parser.prog}")


@pytest.mark.parametrize(("row", "setting"), LIMITS.items(), ids=LIMITS)
def test_a_stated_limit_is_the_real_one(row, setting):
    module, _, name = setting.partition(":")
    value = reduce(getattr, name.split("."), importlib.import_module(module))
    (line,) = [line for line in text_of(ROOT / "docs/reference/limits.md").splitlines() if line.startswith(f"| {row}")]
    stated = line.split(" | ")[-1]
    assert re.match(rf"{value // MIB} MiB" if value % MIB == 0 else rf"{value:,}(?!,?\d)", stated), stated
