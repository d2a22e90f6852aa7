"""Runs the workflow on a bad delivery, mends the file and resumes. A receiver on this machine prints the alerts.

It works on a copy in a temporary folder: python examples/nightly/demo.py
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print("".join(f"ALERT | {line}\n" for line in message["text"].splitlines()), flush=True)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def main():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server, tempfile.TemporaryDirectory() as scratch:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        folder = shutil.copytree(Path(__file__).parent, Path(scratch, "nightly"), ignore=lambda *_: {".dqdl", "out"})
        settings = {"ALERT_WEBHOOK": f"http://127.0.0.1:{server.server_port}", "DQDL_HOME": str(folder / ".dqdl")}

        def dqdl(*words):
            print(f"\n$ dqdl {' '.join(words)}", flush=True)
            done = subprocess.run([sys.executable, "-m", "dqdl_cli", *words], cwd=folder, env=os.environ | settings)
            print(f"exit status {done.returncode}", flush=True)

        dqdl("workflow", "run", "nightly.yaml")
        delivery = folder / "data" / "orders" / "monday.csv"
        delivery.write_text(delivery.read_text().replace("-42.50", "42.50"))
        dqdl("workflow", "resume", "nightly.yaml")
        dqdl("scheduler", "next", "nightly.yaml", "--count", "3")
        server.shutdown()


if __name__ == "__main__":
    main()
