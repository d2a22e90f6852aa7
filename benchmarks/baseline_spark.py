"""core.dqdl written directly in PySpark, as one aggregate and two group-bys: `baseline_spark.py DATA.parquet`.

Prints what baseline_polars.py does. The session is Spark's default, but for memory and the number of shuffle
partitions, which anyone would set for one machine.
"""

import json
import os
import sys

from baseline_polars import CURRENCIES, EMAIL, REQUIRED, SKU, STATUSES, judge
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F


def start() -> SparkSession:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.memory": f"{os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') // 4 // 2**20}m",
        "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
    }
    spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def share(condition: Column) -> Column:
    return F.count_if(condition) / F.count("*")


def occurring_once(orders: DataFrame, column: str) -> int:
    return orders.groupBy(column).count().where(F.col("count") == 1).count()


def measure(orders: DataFrame) -> dict[str, float]:
    metrics = {
        "rows": F.count("*"),
        **{f"{column}_complete": F.count(column) / F.count("*") for column in [*REQUIRED, "discount", "weight_kg"]},
        "order_id_min": F.min("order_id"),
        "quantity_min": F.min("quantity"),
        "quantity_max": F.max("quantity"),
        "amount_min": F.min("amount"),
        "amount_max": F.max("amount"),
        "status_valid": share(F.col("status").isin(STATUSES)),
        "currency_valid": share(F.col("currency").isin(CURRENCIES)),
        "email_valid": share(F.col("email").rlike(EMAIL)),
        "sku_valid": share(F.col("sku").rlike(SKU)),
        "country_min_length": F.min(F.length("country")),
        "country_max_length": F.max(F.length("country")),
        "order_ref_min_length": F.min(F.length("order_ref")),
        "order_ref_max_length": F.max(F.length("order_ref")),
        "amount_mean": F.mean("amount"),
        "discount_mean": F.mean("discount"),
        "amount_std": F.stddev_pop("amount"),
        "weight_kg_std": F.stddev_pop("weight_kg"),
    }
    found = orders.agg(*(metric.alias(name) for name, metric in metrics.items())).collect()[0].asDict()
    return found | {f"{key}_unique": occurring_once(orders, key) / found["rows"] for key in ("order_id", "order_ref")}


def main() -> None:
    metrics = measure(start().read.parquet(sys.argv[1]))
    verdicts = ["PASS" if passed else "FAIL" for passed in judge(metrics)]
    print(json.dumps({"metrics": metrics, "verdicts": verdicts}))


if __name__ == "__main__":
    main()
