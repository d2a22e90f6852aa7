import re
import subprocess
import sys
from pathlib import Path

from dqdl_cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def python_in(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL))


def printed_by(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, cwd=ROOT).stdout


def test_the_python_example():
    assert printed_by(python_in("docs/python.md") + "print(result.score)") == "0.5\n"


def test_a_new_rule_type_is_one_class():
    use = "import dqdl, polars\ndata = polars.DataFrame({'a': [None, 1]})\n"
    use += "print(dqdl.evaluate(data, 'Rules = [NullCount a = 1]').passed)"
    assert printed_by(python_in("docs/architecture.md") + use) == "True\n"


def test_links_lead_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text(encoding="utf-8"))
    ]
    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []


def test_the_readme_names_every_command_and_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"dqdl {name}" not in readme] == []
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
