"""With executors that are processes of their own. A process holds one Spark, so this one runs in a child."""

import json
import os
import subprocess
import sys

from tests.spark.conftest import LOOPBACK

SCRIPT = '''
import json, sys
from pyspark.sql import SparkSession
import dqdl

spark = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=json.loads(sys.argv[1])).getOrCreate()
orders = spark.range(0, 1000, numPartitions=4).selectExpr("id", "id % 998 AS code", "string(id % 7) AS shop")
result = dqdl.evaluate(orders, """Rules = [
    Sum "id" = 499500,
    IsUnique "code" labels=["on_fail"="quarantine"],
    ColumnValues "shop" matches "[0-6]" where "shop / 0 is null",
    ReferentialIntegrity "shop" "shops.id" = 1
]""", references={"shops": spark.range(7)})
load, quarantine = result.split()
print(json.dumps({
    "outcomes": [rule.outcome.value for rule in result.rules],
    "loaded": load.count(),
    "quarantined": [row.id for row in quarantine.collect()],
    "executors": len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) - 1,
}))
spark.stop()
'''


def test_a_gate_on_separate_executors(tmp_path):
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = LOOPBACK | {
        "spark.sql.shuffle.partitions": "2",
        "spark.driver.extraJavaOptions": quick,
        "spark.executor.extraJavaOptions": quick,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
    }
    environment = os.environ | {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
    command = [sys.executable, "-c", SCRIPT, json.dumps(settings)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    assert json.loads(done.stdout.splitlines()[-1]) == {
        "outcomes": ["PASS", "FAIL", "PASS", "PASS"],
        "loaded": 996,
        "quarantined": [0, 1, 998, 999],
        "executors": 2,
    }
