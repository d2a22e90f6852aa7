"""Plays four days of deliveries through job.yaml, in a fresh copy of it: `demo.py [FOLDER]`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
work = Path(sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp(prefix="dqdl-demo-")).resolve()
(work / "inbox").mkdir(parents=True)
for name in ("job.yaml", "orders.dqdl"):
    shutil.copy(HERE / name, work)


def dqdl(story, *arguments, status=0):
    print(f"\n=== {story}\n$ dqdl {subprocess.list2cmdline(arguments)}", flush=True)
    environment = {**os.environ, "DQDL_HOME": str(work / ".dqdl"), "DQDL_CATALOG": "embedded"}
    done = subprocess.run([sys.executable, "-m", "dqdl_cli", *arguments], cwd=work, env=environment, check=False)
    if done.returncode != status:
        sys.exit(f"expected exit status {status}, and got {done.returncode}")


def deliver(arrival, day, story, status=0):
    shutil.copy(HERE / "arrivals" / arrival, work / "inbox" / f"{day}.csv")
    dqdl(story, "job", "run", "job.yaml", status=status)


deliver("1-clean.csv", "monday", "Monday's file is clean, and is loaded")
deliver("2-some-bad-rows.csv", "tuesday", "Tuesday's has three bad rows and one of Monday's orders: they are set aside")
deliver("3-cut-short.csv", "wednesday", "Wednesday's was cut short: the gate halts, with exit status 1", status=1)
dqdl("The halted delivery is listed with its reason", "job", "deliveries", "job.yaml")
deliver("3-sent-again.csv", "wednesday", "The whole file comes: the same delivery is judged again, and loads")
deliver("4-in-cents.csv", "thursday", "Thursday's totals are wrong: the gate halts, and says in which rows", status=1)
deliver("4-sent-again.csv", "thursday", "The warehouse had sent cents. Its corrected file loads")
dqdl("Tuesday's bad rows still wait", "job", "quarantine", "list", "job.yaml")
dqdl("They are exported, to be mended", "job", "quarantine", "export", "job.yaml", "-o", "rows.csv")
(work / "rows.csv").write_text((work / "rows.csv").read_text().replace(",-18.00,", ",18.00,"))
dqdl("A minus sign is taken out, and that row loads", "job", "quarantine", "release", "job.yaml", "--from", "rows.csv")
dqdl("The others are closed", "job", "quarantine", "discard", "job.yaml", "--reason", "the shop cannot mend them")
dqdl("Every row is accounted for", "job", "deliveries", "job.yaml")
dqdl("Another run finds nothing new", "job", "run", "job.yaml")
dqdl("Each good order is there once", "query", "select day, count(*) as orders from shop.orders group by 1 order by 1")
