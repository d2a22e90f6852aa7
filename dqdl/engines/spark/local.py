"""The settings of a session that runs on this machine alone."""

from __future__ import annotations

import json
import os
from pathlib import Path

from dqdl.sources.scratch import scratch_file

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
    (folder := scratch_file()).mkdir()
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
