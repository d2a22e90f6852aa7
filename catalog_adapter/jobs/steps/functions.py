"""A user's own Python function as a step."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from traceback import extract_tb
from typing import Any

from catalog_adapter.jobs.steps.base import StepContext
from catalog_adapter.runtime.errors import JobError, RefusalError
from dqdl.common.names import unknown
from dqdl.sources.table import Table

Function = Callable[..., Any]

_ON_SPARK = "; with engine: spark it is given Spark DataFrames"


def python(named: str | Function, context: StepContext, *tables: Table) -> Table:
    """Call a user's function with the engine's frame for each input, and `parameters` if it has that argument."""
    with _importing_from(context.folder):
        function = named if callable(named) else _find(named, context.folder)
        wants_parameters = "parameters" in inspect.signature(function).parameters
        extra = {"parameters": dict(context.parameters)} if wants_parameters else {}
        frames = list(map(context.engine.frame, tables))
        with _users_code(_ON_SPARK if context.engine.name == "spark" else ""):
            result = function(*frames, **extra)
    if result is None or isinstance(result, str | Path):
        raise RefusalError(f"the function must return a frame, not {type(result).__name__}")
    return context.engine.settled(result)


def _find(named: str, folder: Path) -> Function:
    home, _, name = named.rpartition(":")
    with _users_code():
        if home.endswith(".py"):
            spec = spec_from_file_location(f"_dqdl_step_{Path(home).stem}", folder / home)
            assert spec and spec.loader
            module = sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(module)
        else:
            module = import_module(home)
    functions: dict[str, Function] = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        raise RefusalError(f"{home} has {unknown('function', name, functions)}")
    return functions[name]


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


@contextmanager
def _users_code(on_wrong_type: str = "") -> Iterator[None]:
    """Report what a user's code raises. Even sys.exit() is a fault, since its status would pass for the job's."""
    try:
        yield
    except (Exception, SystemExit) as error:
        own = (each for each in extract_tb(error.__traceback__) if each.filename != __file__)
        frame = next(
            (each for each in own if not each.filename.startswith("<") and "importlib" not in each.filename), None
        )
        place = f" at {Path(frame.filename).name}:{frame.lineno}" if frame else ""
        hint = on_wrong_type if isinstance(error, AttributeError | TypeError) else ""
        raise JobError(f"the function raised {type(error).__name__}{place}{hint}", str(error)) from error
