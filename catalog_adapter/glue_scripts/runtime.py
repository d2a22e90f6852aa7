"""Sets this process up as Glue would a job's, and runs a script in it."""

from __future__ import annotations

import os
import runpy
import shlex
import sys
import time
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from catalog_adapter.glue_scripts.environment import ACTIVE, Buckets, Environment, ErrorRows
from dqdl.common.imports import needs_extra
from dqdl.sources.options import RaggedRows

# Those of Glue 5, on which most scripts were written.
_AS_IN_GLUE = {"spark.sql.ansi.enabled": "false", "spark.sql.session.timeZone": "UTC"}


def enable(
    folders: Mapping[str, str | Path] | None = None,
    *,
    job_name: str = "local",
    real_s3: bool = False,
    catalog: str | None = None,
    ragged_rows: RaggedRows | None = None,
    error_rows: ErrorRows = "refuse",
) -> bool:
    """Make `awsglue`, `awsgluedq` and `gs_*` importable in this process. A later call changes the settings.

    Where AWS's own library is installed, as in Glue, it does nothing and returns False.

    Args:
        folders: The folder that stands for each S3 prefix, as in `{"s3://raw": "tests/data"}`.
        job_name: The `JOB_NAME`, unless an argument gives one.
        real_s3: Let paths that are not mapped, and boto3, reach AWS.
        catalog: `embedded`, `glue` or `glue:CATALOG_ID`.
        ragged_rows: `keep` or `skip` a row of CSV with too few or too many fields, which is otherwise refused.
        error_rows: `skip` a row on which a Map or Filter raises, and a value that a cast loses, as Glue does.
    """
    if not ACTIVE and find_spec("awsglue"):
        return False
    _activate(Environment(Buckets(folders or {}, real_s3=real_s3), job_name, catalog, ragged_rows, error_rows))
    return True


def _activate(environment: Environment) -> None:
    if not ACTIVE:
        with needs_extra("spark", "running a Glue script"):
            from catalog_adapter.glue_scripts import modules, redirection
        modules.install()
        redirection.redirect()
        _configure_spark()
        os.environ["TZ"] = "UTC"  # PySpark gives a script's functions their times in the zone of the process
        time.tzset()
    ACTIVE[:] = [environment]


def _configure_spark() -> None:
    """A script starts Spark itself, so its settings go where the JVM's launcher finds them."""
    from dqdl.engines.spark.session import LOOPBACK, local_settings

    settings = local_settings() | _AS_IN_GLUE | {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
    words = [word for each in settings.items() for word in ("--conf", "=".join(each))]
    os.environ["PYSPARK_SUBMIT_ARGS"] = f"{shlex.join(words)} {os.environ.get('PYSPARK_SUBMIT_ARGS', 'pyspark-shell')}"
    os.environ.setdefault("SPARK_LOCAL_IP", LOOPBACK)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)


def run_script(
    script: Path,
    arguments: Sequence[str] = (),
    folders: Mapping[str, str | Path] | None = None,
    *,
    real_s3: bool = False,
    catalog: str | None = None,
    ragged_rows: RaggedRows | None = None,
    error_rows: ErrorRows = "refuse",
) -> None:
    """Run a script as the main module of this process, with Glue's `--NAME VALUE` arguments."""
    _activate(Environment(Buckets(folders or {}, real_s3=real_s3), script.stem, catalog, ragged_rows, error_rows))
    has_name = any(word.partition("=")[0] == "--JOB_NAME" for word in arguments)
    before = sys.argv, sys.path
    sys.argv = [str(script), *arguments, *([] if has_name else ["--JOB_NAME", script.stem])]
    sys.path = [str(script.absolute().parent), *sys.path]
    try:
        runpy.run_path(str(script), run_name="__main__")
    finally:
        sys.argv, sys.path = before
