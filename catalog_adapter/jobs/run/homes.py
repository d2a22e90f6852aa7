"""Finds where a job's runs are kept, from its file."""

from pathlib import Path

from catalog_adapter.jobs.definition.job_file import lenient_name
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import read_ledger
from catalog_adapter.runtime.errors import DefinitionError
from catalog_adapter.runtime.schemas import name_of


def home_of_file(file: Path) -> Home:
    """Return the home of a job's file, which may be too broken to give its name."""
    try:
        return Home(lenient_name(file), file.resolve().parent)
    except (DefinitionError, OSError):
        home = Home(name_of({}, file), file.resolve().parent)
        for each in [home, *home.others()]:
            if read_ledger(each).file == str(file.resolve()):
                return each
        if file.is_file():
            return home
        raise
