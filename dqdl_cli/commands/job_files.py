"""The job that a command's FILE names."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_adapter import jobs
from dqdl.errors import UsageError
from dqdl_cli import flags

if TYPE_CHECKING:
    from catalog_adapter.jobs.state.home import Home


def job_of(arguments: argparse.Namespace) -> jobs.Job:
    return jobs.load_job(file_of(arguments), flags.parameters(arguments))


def home_of(arguments: argparse.Namespace) -> Home:
    from catalog_adapter.jobs.run.homes import home_of_file
    from catalog_adapter.jobs.state.home import Home

    return Home.named(arguments.file) or home_of_file(arguments.file)


def file_of(arguments: argparse.Namespace) -> Path:
    from catalog_adapter.jobs.state.home import Home

    file: Path = arguments.file
    if Home.named(file):
        raise UsageError(f"{file} is the name of a job; give its YAML file")
    return file
