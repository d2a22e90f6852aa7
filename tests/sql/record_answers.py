"""Record Spark's answers to the cases that have none yet.

Run it from the project's root, with pyspark 3.5 and Java: python -m tests.sql.record_answers
"""

import json
import os
import tempfile
import time

from tests.sql import corpus


def start_spark():
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", TZ="UTC")
    time.tzset()
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": tempfile.gettempdir(),  # or Spark makes a folder in the project
        "spark.sql.shuffle.partitions": "1",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    for name, table in corpus.TABLES.items():
        rows = list(zip(*(corpus.typed(*column) for column in table.values()), strict=True))
        schema = ", ".join(f"`{column}` {kind}" for column, (kind, _) in table.items())
        spark.createDataFrame(rows, schema).cache().createOrReplaceTempView(name)
    return spark


def answer(spark, family, case):
    is_query = family.startswith("queries")
    try:
        result = spark.sql(case if is_query else f"select {case}\nfrom primary")
        rows = [corpus.plain(row if is_query else row[0]) for row in result.collect()]
    except Exception as error:
        return {"error": getattr(error, "getErrorClass", lambda: None)() or type(error).__name__}
    return {"types": [kind for _, kind in result.dtypes], "rows": rows}


def main():
    spark = start_spark()
    for family in corpus.families():
        known = corpus.answers(family)
        entries = [{"sql": case, **(known.get(case) or answer(spark, family, case))} for case in corpus.cases(family)]
        text = "".join(json.dumps(entry, ensure_ascii=False, separators=(",", ":")) + "\n" for entry in entries)
        (corpus.HERE / "answers" / f"{family}.jsonl").write_text(text, encoding="utf-8")
    spark.stop()


if __name__ == "__main__":
    main()
