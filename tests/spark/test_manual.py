from dqdl_cli.commands.init import write_project
from tests.docs.manual import ROOT, play, runnable


def test_the_examples_of_the_spark_page_run(spark, tmp_path, monkeypatch):
    write_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    examples, names = runnable(ROOT / "docs/guides/spark.md", "sh", "console", "python"), {"spark": spark}
    assert examples
    for kind, text in examples:
        if kind == "python":
            exec(text, names)
        else:
            play(kind, text)
