"""Runs the examples of the manual's pages."""

import argparse
import io
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from markdown_it import MarkdownIt

from dqdl_cli.main import build_parser, main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# An example that holds one of these is only parsed. All others are run.
NOT_RUN = {
    "pip install": "tests/package installs the project",
    "benchmarks/": "it takes minutes",
    "from airflow": "Airflow is no dependency",
    "from awsglue": "that library works only with Glue's own runtime",
    "db.example.com/shop?table=": "tests/database checks tables in real servers",
    "glue-script": "tests/spark runs such scripts",
    "dqdl import": "tests/interchange imports such files",
    "dqdl console": "it serves until it is stopped; tests/console drives it",
    "[Service]": "it needs systemd",
}
_NEEDS_A_SHELL = re.compile(r"[<>|&;$*`]")
_QUOTED = re.compile(r"'[^']*'|\"[^\"$]*\"|\s#.*")
_VARYING = re.compile(r"\d+\.\d s\)|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_COMMAND = re.compile(r"[^\n]*<<'(\w+)'\n.*?\n\1$|[^\n]+", re.DOTALL | re.MULTILINE)


def fences(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [(token.info, token.content) for token in tokens if token.type == "fence"]


def blocks(page, language):
    return [text for kind, text in fences(page) if kind == language]


def runnable(page, *languages):
    return [(kind, text) for kind, text in fences(page) if kind in languages and is_run(text)]


def is_run(text):
    return not any(mark in text for mark in NOT_RUN)


def commands(kind, text):
    """Each command of an `sh` or `console` block, with the lines that it is shown to print."""
    text = text.replace("\\\n", "")
    if kind == "sh":
        return [(found[0], []) for found in _COMMAND.finditer(text)]
    steps = [step.splitlines() for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
    return [(command, shown) for command, *shown in steps]


def parse_command(words) -> argparse.Namespace:
    return build_parser(words[:1]).parse_args(words)


def play(kind, text):
    """A command must succeed unless it is shown to fail, and print the lines shown, in their order."""
    for command, shown in commands(kind, text):
        assert not re.search(r"://(?!(\w+@)?127\.0\.0\.1\b|/)", command), f"point it at a test's server: {command}"
        status, printed = _execute(command)
        context = f"$ {command}\n{printed}"
        assert status == max(map(_status_shown, shown), default=0), context
        remaining = iter(_VARYING.sub("", printed).splitlines())
        for line in shown:
            assert line in ("...", "") or _VARYING.sub("", line) in remaining, f"not printed: {line}\n{context}"


def _status_shown(line):
    if line.startswith('error: the target "'):
        return 2
    return int(line.startswith(("FAIL", "ERROR", "error", "help: have the lost file")) or " late: " in line)


def _execute(command):
    """In this process where it can be, which saves the imports."""
    program, *words = [""] if _NEEDS_A_SHELL.search(_QUOTED.sub("", command)) else shlex.split(command, comments=True)
    if program == "cd":
        os.chdir(*words)
        return 0, ""
    if program == "dqdl":
        with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
            return main(words), printed.getvalue()
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", command], capture_output=True, text=True, check=False, env=os.environ | path)
    return done.returncode, done.stdout + done.stderr
