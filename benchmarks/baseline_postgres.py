"""core.dqdl written by hand as one PostgreSQL query: `baseline_postgres.py URI TABLE`.

Prints what baseline_duckdb.py prints.
"""

import json
import sys

import psycopg
from baseline_polars import REQUIRED, judge
from psycopg.rows import dict_row

COMPLETE = [f"count({name})::float8 / count(*) AS {name}_complete" for name in (*REQUIRED, "discount", "weight_kg")]
UNIQUE = [
    f"(SELECT count(*) FROM (SELECT 1 FROM {{0}} GROUP BY {name} HAVING count(*) = 1) AS once)::float8 / count(*) "
    f"AS {name}_unique"
    for name in ("order_id", "order_ref")
]
VALID = [
    f"count(*) FILTER (WHERE {name} {test})::float8 / count(*) AS {name}_valid"
    for name, test in {
        "status": "IN ('pending', 'shipped', 'delivered', 'cancelled', 'returned')",
        "currency": "IN ('USD', 'EUR', 'GBP', 'JPY', 'CAD')",
        "email": "~ '^[a-z0-9.]+@[a-z0-9.]+[.][a-z]+$'",
        "sku": "~ '^SKU-[0-9]{{5}}$'",
    }.items()
]
QUERY = f"""
SELECT
    count(*) AS rows, {", ".join(COMPLETE + UNIQUE + VALID)},
    min(order_id) AS order_id_min,
    min(quantity) AS quantity_min, max(quantity) AS quantity_max,
    min(amount) AS amount_min, max(amount) AS amount_max,
    min(length(country)) AS country_min_length, max(length(country)) AS country_max_length,
    min(length(order_ref)) AS order_ref_min_length, max(length(order_ref)) AS order_ref_max_length,
    avg(amount) AS amount_mean, avg(discount) AS discount_mean,
    stddev_pop(amount) AS amount_std, stddev_pop(weight_kg) AS weight_kg_std
FROM {{0}}
"""


def main() -> None:
    with psycopg.connect(sys.argv[1], row_factory=dict_row) as connection:
        metrics = connection.execute(QUERY.format(sys.argv[2])).fetchone()
    print(json.dumps({"metrics": metrics, "verdicts": ["PASS" if passed else "FAIL" for passed in judge(metrics)]}))


if __name__ == "__main__":
    main()
