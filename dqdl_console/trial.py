"""`python -m dqdl_console.trial TABLE RULES PAGE` tries unsaved rules on a whole table, and records nothing."""

from __future__ import annotations

import sys
import time
import traceback
from pathlib import Path

import dqdl
import reports
from catalog_adapter.catalog.check import CheckSpec, open_check
from catalog_adapter.catalog.locator import Location
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.ruleset_basis import Basis
from dqdl.common.options import spelled
from dqdl.sources.databases.sessions import one_snapshot
from dqdl.storage.workspace import Workspace
from dqdl_console.controls import as_control
from reports.files import write_page


@one_snapshot()
@spelled(as_control, arguments=True)
def main(table: str, rules: str, page: str) -> int:
    started = time.monotonic()

    def progress(stage: str, rows: int) -> None:
        done = f": {rows:,} rows" if rows else ""
        print(f"\r\x1b[K{stage}{done} ({time.monotonic() - started:.0f} s)", end="", file=sys.stderr)

    try:
        drawn = Basis.of(Path(rules).read_text(encoding="utf-8"))
        basis = Basis(drawn.batch_by, drawn.period)  # its references could lead out of the project
        check = open_check(CheckSpec(Location(TableName.parse(table)), Path(rules), basis=basis))
        past = Workspace.find().history_path
        history = dqdl.History(past) if past.exists() else None
        result = dqdl.evaluate(
            check.table,
            check.ruleset,
            references=check.references,
            history=history,
            dataset=check.dataset,
            record=False,
            progress=progress,
        )
        progress("explaining", 0)
        write_page(Path(page), reports.check_page(result, history=history))
    except dqdl.DqdlError as error:
        print(f"\r\x1b[Kerror: {error.in_full}", file=sys.stderr)
        return 2
    print(result.summary)
    return int(not result.passed)


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except Exception:
        traceback.print_exc()
        sys.exit(2)  # Python's own 1 would read as a verdict
