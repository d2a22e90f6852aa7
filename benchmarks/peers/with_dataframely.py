"""core.dqdl as a dataframely schema: `with_dataframely.py DATA` prints the columns that have a failing check."""

import json
import sys

import dataframely as dy
import polars as pl


def within(value, low, high):
    return value.is_between(low, high, closed="none")


class Orders(dy.Schema):
    order_id = dy.Int64(nullable=False, unique=True, min=1)
    order_ref = dy.String(nullable=False, unique=True, min_length=20, max_length=20)
    customer_id = dy.Int64(nullable=False)
    email = dy.String(nullable=False, regex="^[a-z0-9.]+@[a-z0-9.]+[.][a-z]+$")
    status = dy.String(check=lambda c: c.is_in(["pending", "shipped", "delivered", "cancelled", "returned"]))
    country = dy.String(min_length=2, max_length=2)
    currency = dy.String(check=lambda c: c.is_in(["USD", "EUR", "GBP", "JPY", "CAD"]))
    sku = dy.String(regex="^SKU-[0-9]{5}$")
    quantity = dy.Int32(min=1, max=50)
    amount = dy.Float64(
        min_exclusive=0, max=10_000, check=[lambda c: within(c.mean(), 60, 90), lambda c: within(c.std(0), 50, 100)]
    )
    discount = dy.Float64(
        nullable=True, check=[lambda c: c.count() / pl.len() > 0.6, lambda c: within(c.mean(), 0.2, 0.3)]
    )
    weight_kg = dy.Float64(
        nullable=True, check=[lambda c: c.count() / pl.len() > 0.95, lambda c: within(c.std(0), 1, 2.5)]
    )
    order_date = dy.Date(nullable=False)
    created_at = dy.Datetime(nullable=False)

    @dy.rule()
    def has_rows(cls) -> pl.Expr:
        return pl.len() > 0


_, failures = Orders.filter(pl.scan_parquet(sys.argv[1]))
print(json.dumps({"failed": sorted(rule.partition("|")[0] for rule in failures.counts())}))
