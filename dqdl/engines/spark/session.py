"""The Spark session for a run: the caller's, with its settings left alone, or a local one."""

from __future__ import annotations

import json
import logging
import os
import re
import shutil
import signal
import socket
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from dqdl.common.imports import needs_extra
from dqdl.engines.spark.settings import OUR_MEANING, STRICT_DATES
from dqdl.errors import DqdlError, UsageError
from dqdl.storage.failures import first_line
from dqdl.storage.scratch import process_file

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


LOOPBACK = "127.0.0.1"

# These load classes and plan queries, and never see a row. Java's optimising compiler would spend a tenth of a short
# run on them, while the code that does see rows waits its turn.
_NOT_WORTH_OPTIMISING = [
    *("java/io/Object", "java/lang/ClassLoader", "java/net/URL", "java/security/SecureClassLoader"),
    *("java/util/jar/", "java/util/zip/ZipFile", "jdk/internal/loader/", "jdk/internal/module/", "jdk/internal/org/"),
    *(f"java/lang/invoke/{start}" for start in ("Inner", "Invoker", "Member", "MethodHandles", "MethodType", "Type")),
    *("scala/reflect/internal/", "scala/reflect/runtime/"),
    *("org/antlr/", "org/apache/xbean/", "org/codehaus/janino/", "org/codehaus/commons/"),
    *(f"org/apache/spark/sql/catalyst/{part}/" for part in ("analysis", "optimizer", "parser", "rules", "trees")),
]


def local_settings() -> dict[str, str]:
    (folder := process_file()).mkdir()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 0
    return {
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.ui.enabled": "false",
        # The driver is the executor too, and Spark would give it 1 GB.
        "spark.driver.memory": os.environ.get("SPARK_DRIVER_MEMORY", f"{max(1024, memory // 4 // 2**20)}m"),
        "spark.driver.defaultJavaOptions": _java_options(folder),
        "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
        "spark.sql.warehouse.dir": (folder / "warehouse").as_uri(),
    }


def _java_options(folder: Path) -> str:
    directives = folder / "compiler.json"
    methods = [f"{prefix}*.*" for prefix in _NOT_WORTH_OPTIMISING]
    directives.write_text(json.dumps([{"match": methods, "c2": {"Exclude": True}}]))
    return (
        f'-XX:+UseParallelGC "-Djava.io.tmpdir={folder}" '
        f'-XX:+UnlockDiagnosticVMOptions "-XX:CompilerDirectivesFile={directives}"'
    )


_CONNECT_PORT, _CONNECT_SECONDS = 15002, 10
_SQL_SETTINGS = OUR_MEANING | STRICT_DATES
_QUIET_SETTINGS = {
    "spark.ui.showConsoleProgress": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",  # it walks the Python stack for every column operation
}
_JAVA_REASON = re.compile(r"^\S*(?:Exception in thread \S+ )?[\w.$]*(?:Exception|Error): (.+)", re.MULTILINE)


def session(*, master: str | None = None) -> SparkSession:
    """The active session, or else a new one.

    `master` is Spark's, such as `local[4]`, `yarn` or `spark://host:7077`, or the `sc://` URL of Spark Connect.
    """
    if spark := active_session():
        return spark
    master = master or os.environ.get("SPARK_REMOTE")
    _quieten_python()
    return _connect(master) if master and master.startswith("sc://") else _start(master)


def active_session() -> SparkSession | None:
    with needs_extra("spark", "the Spark engine"):
        from pyspark.errors import PySparkRuntimeError
        from pyspark.sql import SparkSession
    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        return None


def _connect(url: str) -> SparkSession:
    from pyspark.sql import SparkSession

    address = urlsplit(url.partition(";")[0])
    try:
        # Spark's client would go on trying for ten minutes.
        socket.create_connection((address.hostname or "", address.port or _CONNECT_PORT), _CONNECT_SECONDS).close()
        spark = SparkSession.builder.remote(url).getOrCreate()
        for name, value in _SQL_SETTINGS.items():
            spark.conf.set(name, value)
    except ImportError:
        raise UsageError("Spark Connect needs its client: pip install 'pyspark[connect]'") from None
    except Exception:  # the rest of the URL may hold a token, and so may the error
        raise DqdlError(f"cannot reach Spark Connect at {address.netloc.rpartition('@')[2]}") from None
    return spark


def _start(master: str | None) -> SparkSession:
    from pyspark.sql import SparkSession

    # Under spark-submit the JVM runs already, and has its master.
    if master is None and "PYSPARK_GATEWAY_PORT" not in os.environ:
        master = "local[*]"
    if master and not shutil.which(Path(os.environ["JAVA_HOME"], "bin/java") if os.getenv("JAVA_HOME") else "java"):
        raise UsageError("the Spark engine needs Java 17 or later: install it, and put it on PATH or in JAVA_HOME")
    settings = _SQL_SETTINGS | _QUIET_SETTINGS | ({"spark.master": master} if master else {})
    if master and master.startswith("local"):
        settings |= local_settings()
        os.environ.setdefault("SPARK_LOCAL_IP", LOOPBACK)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    log = process_file()
    try:
        with _output_to(log), _own_interrupts():
            return SparkSession.builder.appName("dqdl").config(map=dict(settings)).getOrCreate()
    except Exception as error:
        found = _JAVA_REASON.search(str(error).replace("\n: ", "\n") + "\n" + log.read_text(errors="replace"))
        reason = found[1] if found else first_line(error)
        raise DqdlError(f"cannot start Spark: {reason}") from None


@contextmanager
def _output_to(log: Path) -> Iterator[None]:
    """The JVM and its Python workers keep the streams that they start with, and no setting silences them all."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with log.open("ab") as file:
            for stream in saved:
                os.dup2(file.fileno(), stream)
        yield
    finally:
        for stream, original in saved.items():
            os.dup2(original, stream)
            os.close(original)


@contextmanager
def _own_interrupts() -> Iterator[None]:
    """pyspark takes over Ctrl-C, even from a program that handles or ignores it."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if handler is not signal.default_int_handler and signal.getsignal(signal.SIGINT) != handler:
            signal.signal(signal.SIGINT, handler)


def _quieten_python() -> None:
    """pyspark logs each error that it raises, with its Java stack, and warns of pandas versions that it has not met."""
    warnings.filterwarnings("ignore", module=r"pyspark\.")
    logging.getLogger().addFilter(lambda record: "py4j" not in Path(record.pathname).parts)
    logging.getLogger("py4j").setLevel(logging.CRITICAL)  # it logs a stack for each call that Ctrl-C cuts short
    for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
        logging.getLogger(name).disabled = True
