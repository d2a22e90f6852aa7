"""Time the console with 1,000 tables, one of them large: `console.py FOLDER [ROWS]`. FOLDER keeps the data.

The targets are half a second for a page or a live verdict, and memory that stays flat over 500 edits.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from timing import CHECK, HERE, orders

from catalog_adapter import crawl, open_catalog
from catalog_adapter.catalog.names import TableName

TABLES, EDITS = 1_000, 500


def megabytes(process: subprocess.Popen) -> int:
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1024


def measure(server: subprocess.Popen, table: str) -> None:
    address, browser = server.stdout.readline().strip(), build_opener(HTTPCookieProcessor(), ProxyHandler({}))
    origin, rules = address.partition("/?")[0], (HERE / "core.dqdl").read_text()
    browser.open(address).read()

    def seconds(path: str, **fields: str) -> float:
        started = time.perf_counter()
        answer = browser.open(Request(origin + path, urlencode(fields).encode() or None, {"Origin": origin})).read()
        assert not fields or b"On a sample" in answer, answer
        return time.perf_counter() - started

    for path in (
        "/",
        "/tables",
        "/tables?search=t99",
        *(f"/tables/{table}/{tab}" for tab in ("schema", "rows", "editor")),
    ):
        first, *later = (seconds(path) for _ in range(6))
        print(f"{path:45} first {first:.2f} s, then {statistics.median(later):.2f} s")
    times = []
    for edit in range(1, EDITS + 1):
        times.append(seconds(f"/tables/{table}/editor/judge", text=rules.replace("10000", str(edit))))
        if edit in (50, 250, EDITS):
            print(f"after {edit} edits: {megabytes(server)} MB")
    print(f"verdicts of 25 rules: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")


def main() -> None:
    data = orders(Path(sys.argv[1]).absolute(), int(sys.argv[2]) if sys.argv[2:] else 10_000_000)
    with tempfile.TemporaryDirectory(prefix="console-") as scratch:
        os.chdir(scratch)
        catalog = open_catalog()
        large = catalog.table(crawl(catalog, data, "shop").tables[0].name)
        for number in range(1, TABLES):
            catalog.put_table(replace(large, name=TableName("shop", f"t{number}"), version=None))
        with subprocess.Popen([*CHECK[:-1], "console"], stdout=subprocess.PIPE, text=True) as server:
            try:
                measure(server, str(large.name))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
