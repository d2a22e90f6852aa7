"""core.dqdl as a pointblank plan: `with_pointblank.py DATA` prints the columns that have a failing check."""

import json
import sys

import pointblank as pb
import polars as pl


def holds(condition):
    return lambda table: table.select(condition).item()


def within(value, low, high):
    return holds(value.is_between(low, high, closed="none"))


plan = (
    pb.Validate(pl.read_parquet(sys.argv[1]))
    .specially(holds(pl.len() > 0))
    .col_vals_not_null(["order_id", "order_ref", "customer_id", "email", "order_date", "created_at"])
    .specially(holds(pl.col("discount").count() / pl.len() > 0.6))
    .specially(holds(pl.col("weight_kg").count() / pl.len() > 0.95))
    .rows_distinct("order_id")
    .rows_distinct("order_ref")
    .col_vals_gt(["order_id", "amount"], 0)
    .col_vals_between("quantity", 1, 50)
    .col_vals_le("amount", 10_000)
    .col_vals_in_set("status", ["pending", "shipped", "delivered", "cancelled", "returned"])
    .col_vals_in_set("currency", ["USD", "EUR", "GBP", "JPY", "CAD"])
    .col_vals_regex("email", "^[a-z0-9.]+@[a-z0-9.]+[.][a-z]+$")
    .col_vals_regex("sku", "^SKU-[0-9]{5}$")
    .col_vals_regex("country", "^.{2}$")
    .col_vals_regex("order_ref", "^.{20}$")
    .specially(within(pl.col("amount").mean(), 60, 90))
    .specially(within(pl.col("discount").mean(), 0.2, 0.3))
    .specially(within(pl.col("amount").std(0), 50, 100))
    .specially(within(pl.col("weight_kg").std(0), 1, 2.5))
    .interrogate(collect_extracts=False, collect_tbl_checked=False)
)
columns = [step.column for step in plan.validation_info if not step.all_passed]
print(json.dumps({"failed": sorted(str(each[0] if isinstance(each, list) else each) for each in columns)}))
