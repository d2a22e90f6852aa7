"""The command that runs a check again, for its report."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dqdl.common.options import flag_name
from dqdl_cli import read_flags

if TYPE_CHECKING:
    from dqdl.results.result import Result


def command(arguments: argparse.Namespace, result: Result, earlier: tuple[str, ...] = ()) -> str:
    """Return only what decides the findings. Tables go by the result's names for them, which hold no password."""
    primary, *references = result.sources
    words = ["dqdl", "check", primary.name]
    chosen = {
        name: getattr(arguments, name) for name in ("rules", "ruleset", "catalog", "partition", "where", "engine")
    }
    words += [word for name, value in chosen.items() if value is not None for word in (f"--{name}", str(value))]
    words += [word for each in references for word in ("--ref", f"{each.alias}={each.name}")]
    words += [f"--ref-option={option}" for option in arguments.ref_option]
    words += [flag for name, value in read_flags.options(arguments).items() for flag in _flags(flag_name(name), value)]
    words += _flags("composite", arguments.composite) if arguments.composite != "column" else ()
    words += _flags("forecast", arguments.forecast) if arguments.forecast != "trend" else ()
    words += _flags("by", tuple(arguments.by))
    words += _flags("against", earlier) if earlier else ()
    words += _flags("dataset", arguments.dataset) if arguments.dataset else ()
    return shlex.join([*words, "--now", result.now.isoformat()])


def _flags(name: str, value: object) -> Iterator[str]:
    if isinstance(value, bool):
        yield f"--{name}" if value else f"--no-{name}"
    else:
        yield from (f"--{name}={each}" for each in (value if isinstance(value, tuple) else [value]))
