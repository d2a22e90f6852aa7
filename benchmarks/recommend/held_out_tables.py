"""Public tables that no prior was set on: `score.py --datasets held_out_tables.py`. Tuning on them would spoil them."""

from __future__ import annotations

import polars as pl
from datasets import Table, cut, r_table


def tweets() -> Table:
    """One account's tweets, by two months: free text and counts that grow a thousandfold."""
    frame = r_table("dslabs", "trump_tweets").with_columns(
        pl.col("created_at").str.to_datetime("%Y-%m-%dT%H:%M:%SZ"), pl.col("id_str").cast(pl.String)
    )
    batches = cut(frame.filter(pl.col("created_at").dt.year() >= 2012), pl.col("created_at").dt.truncate("2mo"))
    return Table("tweets", batches[:-1], measures=("retweet_count", "favorite_count"), codes=("id_str",))


def pet_licences() -> Table:
    """Seattle's pet licences, by month: names, breeds, postcodes and licence numbers of several layouts."""
    day = pl.col("license_issue_date")
    frame = r_table("openintro", "seattlepets").with_columns(day.str.to_date()).filter(day.dt.year() >= 2017)
    return Table("pet_licences", cut(frame, day.dt.truncate("1mo")), (), codes=("license_number", "zip_code"))


def use_of_force() -> Table:
    """Reports of the Minneapolis police, by quarter: many categories, typed with stray blanks."""
    quarter = pl.col("response_datetime").str.to_datetime("%Y/%m/%d %H:%M:%S").dt.truncate("1q")
    batches = cut(r_table("openintro", "mn_police_use_of_force"), quarter)[:-1]
    return Table("use_of_force", batches, measures=("age",), codes=("response_datetime", "primary_offense"))


def inspections() -> Table:
    """Restaurant inspections in Anchorage, by year: names in capitals, and scores near their ceiling."""
    batches = cut(r_table("causaldata", "restaurant_inspections"), pl.col("Year"))
    return Table("inspections", batches, measures=("inspection_score", "NumberofLocations"), codes=())


def wages() -> Table:
    """The General Social Survey, by round: steady categories and skewed incomes."""
    batches = cut(r_table("stevedata", "gss_wages"), pl.col("year"))
    return Table("wages", batches, measures=("realrinc", "age", "prestg10", "childs"), codes=())


def films() -> Table:
    """IMDB's films, by year: titles, flags, sparse budgets and long-tailed votes."""
    frame = r_table("ggplot2movies", "movies").filter(pl.col("year").is_between(1950, 2004))
    return Table("films", cut(frame, pl.col("year")), measures=("length", "budget", "rating", "votes"), codes=())


def tables() -> list[Table]:
    return [tweets(), pet_licences(), use_of_force(), inspections(), wages(), films()]
