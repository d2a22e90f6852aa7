from datetime import datetime

import pytest

import dqdl
from docs.write_rule_reference import GROUPS, PAGE, PURPOSES, reference
from dqdl.rules.registry import rule_types
from dqdl_cli.commands.init import STARTER

ORDERS, CUSTOMERS = STARTER / "data/orders/2025-03.csv", STARTER / "data/customers/customers.csv"


def evaluate(rules, folder):
    return dqdl.evaluate(
        ORDERS,
        rules,
        references={"customers": CUSTOMERS, "yesterday": ORDERS},
        history=dqdl.History(folder / "history.db"),
        now=datetime(2025, 4, 1),
    )


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: python docs/write_rule_reference.py"


@pytest.mark.parametrize("rule_type", rule_types().values(), ids=rule_types())
def test_each_example_holds_on_the_example_data(rule_type, tmp_path):
    section = "Analyzers" if rule_type.signature.analyzer_only else "Rules"
    result = evaluate(f"{section} = [{rule_type.example}]", tmp_path)
    (found,) = [*result.rules, *result.analyzers]
    assert found.description.startswith(rule_type.name)
    assert result.passed, found.message
    assert section == "Rules" or not found.message


@pytest.mark.parametrize("rule", PURPOSES.values())
def test_each_rule_of_the_index_holds_on_the_example_data(rule, tmp_path):
    result = evaluate(f"Rules = [{rule}]", tmp_path)
    assert result.passed, result.rules[0].message


def test_the_groups_name_real_types_once_each():
    named = [name for names in GROUPS.values() for name in names.split()]
    assert len(named) == len(set(named) & set(rule_types()))
