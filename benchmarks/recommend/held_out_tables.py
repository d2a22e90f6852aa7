"""Public tables that no prior was set on: `score.py --datasets held_out_tables.py`. Tuning on them spoils them."""

from __future__ import annotations

import polars as pl
from datasets import Table, cut, r_table


def tuna_purchases() -> Table:
    """Supermarket purchases of tinned tuna, in twenty runs of rows: households, brands and shelf prices."""
    frame = r_table("Ecdat", "Tuna")
    batches = cut(frame, pl.int_range(pl.len()) * 20 // pl.len())
    return Table("tuna_purchases", batches, measures=("price.skw", "price.cosw", "price.pw"), codes=())


def property_sales() -> Table:
    """The assessor's records of homes sold in Ames, by quarter: 82 columns and small batches."""
    batches = cut(r_table("openintro", "ames"), pl.col("Yr.Sold") * 4 + (pl.col("Mo.Sold") - 1) // 3)[:-1]
    return Table("property_sales", batches, measures=("area", "price", "Lot.Area"), codes=())


def artworks() -> Table:
    """The Tate's modern artworks, by year: artists, titles and media as free text."""
    return Table("artworks", cut(r_table("modeldata", "tate_text"), pl.col("year")), measures=(), codes=())


def tables() -> list[Table]:
    return [tuna_purchases(), property_sales(), artworks()]
