"""core.dqdl as a pandera schema: `with_pandera.py DATA` prints the columns that have a failing check."""

import json
import sys

import pandera.polars as pa
import polars as pl
from pandera.polars import Check, Column


def statistic(measure, low, high):
    return Check(lambda data: data.lazyframe.select(measure(pl.col(data.key)).is_between(low, high, closed="none")))


def completeness(column):
    return column.count() / pl.len()


def deviation(column):
    return column.std(ddof=0)


SCHEMA = pa.DataFrameSchema(
    {
        "order_id": Column(checks=Check.gt(0), unique=True),
        "order_ref": Column(checks=Check.str_length(20, 20), unique=True),
        "customer_id": Column(),
        "email": Column(checks=Check.str_matches("^[a-z0-9.]+@[a-z0-9.]+[.][a-z]+$")),
        "order_date": Column(),
        "created_at": Column(),
        "discount": Column(checks=[statistic(completeness, 0.6, 2), statistic(pl.Expr.mean, 0.2, 0.3)], nullable=True),
        "weight_kg": Column(checks=[statistic(completeness, 0.95, 2), statistic(deviation, 1, 2.5)], nullable=True),
        "quantity": Column(checks=Check.in_range(1, 50)),
        "amount": Column(
            checks=[Check.gt(0), Check.le(10_000), statistic(pl.Expr.mean, 60, 90), statistic(deviation, 50, 100)]
        ),
        "status": Column(checks=Check.isin(["pending", "shipped", "delivered", "cancelled", "returned"])),
        "currency": Column(checks=Check.isin(["USD", "EUR", "GBP", "JPY", "CAD"])),
        "sku": Column(checks=Check.str_matches("^SKU-[0-9]{5}$")),
        "country": Column(checks=Check.str_length(2, 2)),
    },
    checks=Check(lambda data: data.lazyframe.select(pl.len() > 0)),
)

try:
    SCHEMA.validate(pl.read_parquet(sys.argv[1]), lazy=True)  # on a LazyFrame it checks the schema alone
    failed = []
except pa.errors.SchemaErrors as errors:
    failed = [error.schema.name for error in errors.schema_errors]
print(json.dumps({"failed": sorted(failed)}))
