from tests.docs.manual import ROOT, blocks
from tests.jobs.project import Project


def test_the_job_of_the_manual_runs(spark, s3_resource, moto_endpoint, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_endpoint)
    monkeypatch.setitem(spark.sparkContext.environment, "AWS_ENDPOINT_URL", moto_endpoint)
    s3_resource.create_bucket(Bucket="shop").put_object(Key="raw/lines/a.csv", Body=b"id,year\n1,2024\n2,2025\n")
    (text,) = [text for text in blocks(ROOT / "docs/guides/spark.md", "yaml") if "engine: spark" in text]
    project = Project(tmp_path, capsys)
    project.define(text.replace("spark://cluster.example:7077", spark.sparkContext.master))
    project.load()
    assert project.read("s3://shop/clean/lines").sort("id").rows() == [(1, 2024), (2, 2025)]
