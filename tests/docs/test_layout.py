"""What the architecture page says of the source's layout and names."""

import ast
import re
import tomllib
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
LINTER = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]


def test_each_package_declares_what_others_may_import():
    inner = (path.parent for top in ("dqdl", "catalog_adapter") for path in (ROOT / top).glob("*/__init__.py"))
    packages = {f"{each.parent.name}.{each.name}" for each in inner} | {"dqdl_console", "recommender", "reports"}
    assert packages == {each["package"] for each in LINTER["contracts"] if each["type"] == "public_modules"}


def test_a_class_name_has_one_meaning():
    sources = (path for top in LINTER["root_packages"] for path in (ROOT / top).rglob("*.py"))
    names = Counter(name for path in sources for name in re.findall(r"^class ([A-Z]\w*)", path.read_text(), re.M))
    assert [name for name, times in names.items() if times > 1] == ["Job"]  # Glue's scripts call its class so


def test_no_message_of_the_library_spells_a_flag_itself():
    def flags(path):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        docstrings = [each.value for each in nodes if isinstance(each, ast.Expr)]
        texts = [each for each in nodes if isinstance(each, ast.Constant) and each not in docstrings]
        return [flag for each in texts for flag in re.findall(r"(?<= )--[a-z][a-z-]+", str(each.value))]

    sources = (path for top in ("dqdl", "catalog_adapter") for path in (ROOT / top).rglob("*.py"))
    in_whole_commands = {"--save", "--password-env", "--join", "--into"}
    assert {flag for path in sources for flag in flags(path)} == in_whole_commands
