import pyarrow as pa
import pyarrow.parquet as pq

from catalog_adapter import jobs
from tests.jobs.project import Project

JOB = """
name: load
engine: spark
sources: {rows: rows.parquet}
steps: {kept: {input: rows, filter: id > 0}}
targets: {clean: {input: kept, path: out}}
"""


def test_a_job_loads_no_text_that_is_not_utf_8(spark, tmp_path, capsys):
    project = Project(tmp_path, capsys)
    pq.write_table(pa.table({"id": [1], "s": pa.array([b"a\xff"]).view(pa.string())}), tmp_path / "rows.parquet")
    run = jobs.run_job(project.write("load.yaml", JOB))
    assert "cannot" in run.record.message
    assert not list(tmp_path.glob("out/*.parquet"))
