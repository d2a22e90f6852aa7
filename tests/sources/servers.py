"""Real servers for the tests, each on a free loopback port with a folder of its own."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest

USER = "checker"
PASSWORD = "s3cr@t/w:rd?#é"
START_SECONDS = 90


@dataclass(frozen=True)
class Database:
    scheme: str
    port: int
    name: str
    connect: Callable

    def uri(self, table, password=PASSWORD):
        return (
            f"{self.scheme}://{USER}:{quote(password, safe='')}@127.0.0.1:{self.port}/{self.name}?table={quote(table)}"
        )

    def execute(self, *statements):
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def moto():
    port = _free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with _running(command, lambda: socket.create_connection(("127.0.0.1", port)).close()):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def postgres():
    import psycopg

    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, server = (_program(name, folders, "PostgreSQL") for name in ("initdb", "postgres"))
    with _folder() as (folder, account):
        (folder / "password").write_text(PASSWORD, encoding="utf-8")
        (folder / "password").chmod(0o644)
        settings = ["-U", USER, "-A", "scram-sha-256", "--pwfile", folder / "password", "-E", "UTF8", "--locale=C"]
        _run([initdb, "-D", folder / "data", "--no-sync", *settings], **account)
        port = _free_port()

        def connect():
            login = {"user": USER, "password": PASSWORD, "dbname": "postgres"}
            return psycopg.connect(host="127.0.0.1", port=port, autocommit=True, **login)

        command = [server, "-D", folder / "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        with _running(command, lambda: connect().close(), signal.SIGINT, **account):
            yield Database("postgresql", port, "postgres", connect)


@contextmanager
def mariadb():
    import pymysql

    install, server = (_program(name, ["/usr/sbin"], "MariaDB") for name in ("mariadb-install-db", "mariadbd"))
    with _folder() as (folder, account):
        common = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", "--innodb-log-file-size=8M"]
        _run([install, *common, "--skip-test-db", "--skip-name-resolve"], **account)
        (folder / "start.sql").write_text(
            "SET NAMES utf8mb4;\nCREATE DATABASE shop CHARACTER SET utf8mb4;\n"
            f"CREATE USER {USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\nGRANT ALL ON *.* TO {USER}@'127.0.0.1';\n",
            encoding="utf-8",
        )
        (folder / "start.sql").chmod(0o644)
        port = _free_port()

        def connect():
            login = {"user": USER, "password": PASSWORD.encode(), "database": "shop"}
            return pymysql.connect(host="127.0.0.1", port=port, autocommit=True, **login)

        network = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket", "--skip-name-resolve"]
        command = [server, *common, *network, f"--init-file={folder}/start.sql"]
        with _running(command, lambda: connect().close(), **account):
            yield Database("mysql", port, "shop", connect)


def _program(name, folders, service):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if not found:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"the {service} server is not installed (no {name})")
    return found


@contextmanager
def _folder():
    """A folder, and the account to run a server in it with. Neither server will run as root."""
    with tempfile.TemporaryDirectory(prefix="dqdl-server-") as folder:
        account = {"cwd": folder}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            account |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        yield Path(folder), account


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _run(command, **account):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **account)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def _running(command, probe, stop=signal.SIGTERM, **account):
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **account)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _answers(probe):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    pytest.fail(f"{command[0]} did not start:\n{log.read().decode()}")
                time.sleep(0.05)
            yield
        finally:
            process.send_signal(stop)
            process.wait(START_SECONDS)


def _answers(probe):
    try:
        probe()
    except Exception:
        return False
    return True
