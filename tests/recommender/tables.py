"""A made-up shop's orders, day by day, and ways to try rules on them."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl

import dqdl

FIRST_DAY = datetime(2024, 3, 1)
STAFF = ["Ada Quill", "Bo Ferris", "Cy Mandel", "Di Okafor"]


def orders(day=0, rows=1_000):
    random = np.random.default_rng(day)
    placed = [FIRST_DAY + timedelta(days=day, seconds=int(at)) for at in np.sort(random.integers(0, 86_400, rows))]
    return pl.DataFrame(
        {
            "order_id": np.arange(rows) + day * rows + 1,
            "email": [f"buyer{number}@example.org" for number in random.integers(0, 5_000, rows)],
            "packer": random.choice(STAFF, rows),
            "sku": [f"SKU-{number:05}" for number in random.integers(0, 3_000, rows)],
            "status": random.choice(["new", "packed", "shipped"], rows, p=[0.2, 0.3, 0.5]),
            "amount": random.lognormal(3, 0.9, rows).round(2),
            "weight": pl.Series(random.normal(50, 5, rows)).scatter(random.choice(rows, rows // 10), None),
            "placed": placed,
            "shipped": [
                at + timedelta(hours=int(hours)) for at, hours in zip(placed, random.exponential(4, rows), strict=True)
            ],
        }
    )


def failing(data, rules, **options):
    """The rules that do not pass, whether they warn or stop."""
    return [unlabelled(each.rule) for each in dqdl.evaluate(data, rules, **options).rules if not each.passed]


def outcome(data, rules, **options):
    result = dqdl.evaluate(data, rules, **options)
    return "stops" if not result.passed else "passes" if all(each.passed for each in result.rules) else "warns"


def unlabelled(rule):
    return str(replace(rule, labels=()))


def rules_of(recommendation):
    return [unlabelled(proposal.rule) for proposal in recommendation.proposals]


def in_some(name, change, every=5):
    """An expression that changes one row in so many."""
    return pl.when(pl.int_range(pl.len()) % every == 0).then(change).otherwise(pl.col(name)).alias(name)
