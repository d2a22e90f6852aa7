"""The list of functions in the docs is true, and each of them has been tried against Spark."""

import re

from dqdl.sql.functions.generators import GENERATORS
from dqdl.sql.functions.lambdas import HIGHER_ORDER
from dqdl.sql.functions.registry import known_names
from tests.sql import corpus

OPERATORS = {"and", "div", "in", "not", "or"}
WITH_THEIR_OWN_SYNTAX = {"from_json", "grouping", "grouping_id", "struct", *GENERATORS, *HIGHER_ORDER}
FUNCTIONS = {name for name in known_names() if name.isidentifier()} - OPERATORS | WITH_THEIR_OWN_SYNTAX


def test_the_docs_list_every_function():
    page = (corpus.HERE.parents[1] / "docs/reference/sql.md").read_text(encoding="utf-8")
    table = page.partition("## Functions")[2].partition("##")[0]
    assert sorted(re.findall(r"`(\w+)`", table)) == sorted(FUNCTIONS)


def test_every_function_has_a_case():
    words = {word for family in corpus.families() for word in re.findall(r"\w+", " ".join(corpus.cases(family)))}
    assert FUNCTIONS - words == set()
