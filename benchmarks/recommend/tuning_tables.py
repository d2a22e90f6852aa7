"""Further public tables on which the recommender's priors were set: `score.py --datasets tuning_tables.py`.

The tables, by package and name: gt `pizzaplace`, carData `MplsStops`, dslabs `movielens` and `trump_tweets`,
medicaldata `covid_testing`, ggplot2 `txhousing`, vcd `Bundesliga`, openintro `seattlepets` and
`mn_police_use_of_force`, causaldata `restaurant_inspections`, stevedata `gss_wages`, ggplot2movies `movies`, dplyr
`storms`, dslabs `us_contagious_diseases` and `gapminder`, DAAG `nassCDS`, openintro `loans_full_schema`, `ames` (Ames
Assessor's Office, through De Cock, 2011), `resume` and `yrbss`, Ecdat `Tuna`, modeldata `tate_text` (Tate),
`check_times`, `lending_club` and `wa_churn`, fpp3 `us_employment`, nycflights13 `weather`, causaldata `scorecard`,
mosaicData `Birthdays`, stevedata `eq_passengercars`, Lahman's `Pitching`, `Fielding` and `AwardsPlayers`.
"""

from __future__ import annotations

import polars as pl
from datasets import Table, cut, lahman, r_table, runs


def pizza_sales() -> Table:
    """A year of a (simulated) pizza shop's sales, by week: a fixed menu and steady prices."""
    frame = r_table("gt", "pizzaplace")
    week = pl.col("date").str.to_date().dt.truncate("1w")
    return Table("pizza_sales", cut(frame, week)[1:-1], measures=("price",), codes=("id", "date", "time"))


def police_stops() -> Table:
    """Stops by the Minneapolis police in 2017, by week: a key, coordinates, and nulls that come together."""
    frame = r_table("carData", "MplsStops").with_columns(pl.col("date").str.to_datetime("%Y-%m-%dT%H:%M:%SZ"))
    return Table("police_stops", cut(frame, pl.col("date").dt.truncate("1w"))[1:-1], ("lat", "long"), ("idNum",))


def film_ratings() -> Table:
    """MovieLens ratings, by half year: a few heavy users make each batch unlike the last."""
    frame = r_table("dslabs", "movielens").filter(pl.col("timestamp") >= 946_684_800)
    half_year = pl.from_epoch("timestamp").dt.truncate("6mo")
    return Table("film_ratings", cut(frame, half_year)[:-1], measures=("rating",), codes=())


def covid_tests() -> Table:
    """A hospital's tests in 2020, by three days: volume that grows and clinics that come and go."""
    frame = r_table("medicaldata", "covid_testing").filter(pl.col("pan_day") >= 15)
    measures = ("age", "ct_result", "col_rec_tat", "rec_ver_tat")
    return Table("covid_tests", cut(frame, pl.col("pan_day") // 3), measures, codes=())


def house_sales() -> Table:
    """The Texas housing market, by half year: skewed money, seasons and gaps."""
    frame = r_table("ggplot2", "txhousing")
    measures = ("sales", "volume", "median", "listings", "inventory")
    return Table("house_sales", cut(frame, pl.col("year") * 2 + (pl.col("month") > 6))[:-1], measures, codes=())


def football() -> Table:
    """Bundesliga matches, by season: a sixth of the teams are replaced each year."""
    frame = r_table("vcd", "Bundesliga")
    return Table("football", cut(frame, pl.col("Year")), measures=("HomeGoals", "AwayGoals"), codes=("Date",))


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


def storms() -> Table:
    """Atlantic storm tracks, by year: rows come in runs, and some seasons are far busier than others."""
    batches = cut(r_table("dplyr", "storms"), pl.col("year"))
    return Table("storms", batches, measures=("lat", "long", "wind", "pressure"), codes=())


def diseases() -> Table:
    """Cases of contagious diseases in US states, by year: counts with very long tails."""
    batches = cut(r_table("dslabs", "us_contagious_diseases"), pl.col("year"))
    return Table("diseases", batches, measures=("count", "population"), codes=())


def countries() -> Table:
    """Gapminder's figures for each country, by year: a fixed roster, and gaps that close."""
    batches = cut(r_table("dslabs", "gapminder").filter(pl.col("year") <= 2011), pl.col("year"))
    return Table("countries", batches, ("infant_mortality", "life_expectancy", "population", "gdp"), codes=())


def pitching() -> Table:
    """Baseball pitchers' records, by season: thirty columns, mostly counts."""
    frame = lahman("Pitching").filter(pl.col("yearID") >= 1960)
    return Table("pitching", cut(frame, pl.col("yearID")), ("IPouts", "H", "SO", "ERA"), codes=("playerID", "teamID"))


def car_crashes() -> Table:
    """Occupants of crashed cars in the US, in twenty runs of rows: categories, weights and a compound id."""
    batches = runs(r_table("DAAG", "nassCDS"), 20)
    return Table("car_crashes", batches, measures=("weight", "ageOFocc"), codes=("caseid",))


def loans() -> Table:
    """Lending Club loans, in twenty runs of rows: 55 columns, with typed job titles."""
    batches = runs(r_table("openintro", "loans_full_schema"), 20)
    measures = ("annual_income", "debt_to_income", "loan_amount", "interest_rate", "balance")
    return Table("loans", batches, measures, codes=("state", "sub_grade", "issue_month"))


def tuna_purchases() -> Table:
    """Supermarket purchases of tinned tuna, in twenty runs of rows: households, brands and shelf prices."""
    batches = runs(r_table("Ecdat", "Tuna"), 20)
    return Table("tuna_purchases", batches, measures=("price.skw", "price.cosw", "price.pw"), codes=())


def property_sales() -> Table:
    """The assessor's records of homes sold in Ames, by quarter: 82 columns and small batches."""
    batches = cut(r_table("openintro", "ames"), pl.col("Yr.Sold") * 4 + (pl.col("Mo.Sold") - 1) // 3)[:-1]
    return Table("property_sales", batches, measures=("area", "price", "Lot.Area"), codes=())


def artworks() -> Table:
    """The Tate's modern artworks, by year: artists, titles and media as free text."""
    return Table("artworks", cut(r_table("modeldata", "tate_text"), pl.col("year")), measures=(), codes=())


def employment() -> Table:
    """US employment by industry and month, by year: a roster of series with codes and titles."""
    frame = r_table("fpp3", "us_employment").with_columns(year=pl.col("Month").str.head(4).cast(pl.Int64))
    batches = cut(frame.filter(pl.col("year").is_between(1980, 2018)), pl.col("year"))
    return Table("employment", batches, measures=("Employed",), codes=("Series_ID", "Month"))


def package_checks() -> Table:
    """R packages in alphabetical order, in twenty runs of rows: names, and sizes with very long tails."""
    batches = runs(r_table("modeldata", "check_times"), 20)
    return Table("package_checks", batches, measures=("check_time", "r_size", "descr", "doc_count"), codes=())


def weather() -> Table:
    """Hourly weather at New York's airports, by week: everything moves with the season."""
    frame = r_table("nycflights13", "weather").with_columns(pl.col("time_hour").str.to_datetime("%Y-%m-%dT%H:%M:%SZ"))
    batches = cut(frame, pl.col("time_hour").dt.truncate("1w"))[1:-1]
    return Table("weather", batches, measures=("temp", "humid", "wind_speed", "pressure"), codes=("origin",))


def credit() -> Table:
    """Other Lending Club loans, in twenty runs of rows: sparse counts and skewed balances."""
    batches = runs(r_table("modeldata", "lending_club"), 20)
    measures = ("funded_amnt", "int_rate", "annual_inc", "total_bal_il")
    return Table("credit", batches, measures, codes=("addr_state", "sub_grade"))


def subscribers() -> Table:
    """A telephone company's customers, in twenty runs of rows: flags and short lists."""
    batches = runs(r_table("modeldata", "wa_churn"), 20)
    return Table("subscribers", batches, measures=("tenure", "monthly_charges", "total_charges"), codes=())


def colleges() -> Table:
    """Earnings of US colleges' graduates, in thirty runs of rows: names, states and a rising id."""
    batches = runs(r_table("causaldata", "scorecard"), 30)
    return Table("colleges", batches, measures=("earnings_med", "count_working"), codes=("state_abbr",))


def awards() -> Table:
    """Baseball's awards, by two seasons: small batches, sparse notes and awards that come and go."""
    frame = lahman("AwardsPlayers")
    batches = cut(frame.filter(pl.col("yearID").is_between(1960, 2021)), pl.col("yearID") // 2)
    return Table("awards", batches, measures=(), codes=("playerID", "lgID"))


def fielding() -> Table:
    """Baseball fielders' records, by season: counts that only some positions have."""
    frame = lahman("Fielding").filter(pl.col("yearID") >= 1960)
    return Table("fielding", cut(frame, pl.col("yearID")), ("InnOuts", "PO", "G"), codes=("playerID", "teamID"))


def births() -> Table:
    """Daily births in each US state, by month: a fixed roster and dates held as text."""
    frame = r_table("mosaicData", "Birthdays").filter(pl.col("year") >= 1984)
    return Table("births", cut(frame, pl.col("year") * 12 + pl.col("month")), ("births",), codes=("state", "date"))


def applications() -> Table:
    """Job applications, in sixteen runs of rows: given names, and rows that come in fours."""
    batches = runs(r_table("openintro", "resume"), 16)
    return Table("applications", batches, measures=("years_experience",), codes=())


def car_exports() -> Table:
    """The quality of each country's exported cars, by year: a roster with gaps."""
    return Table("car_exports", cut(r_table("stevedata", "eq_passengercars"), pl.col("year")), ("value",), codes=())


def youth_survey() -> Table:
    """A survey of US pupils, in twenty runs of rows: answers as text, school by school."""
    return Table("youth_survey", runs(r_table("openintro", "yrbss"), 20), ("height", "weight", "age"), codes=())


def tables() -> list[Table]:
    makers = (
        *(pizza_sales, police_stops, film_ratings, covid_tests, house_sales, football, tweets, pet_licences),
        *(use_of_force, inspections, wages, films, storms, diseases, countries, pitching, car_crashes, loans),
        *(tuna_purchases, property_sales, artworks, employment, package_checks, weather, credit, subscribers),
        *(colleges, awards, fielding, births, applications, car_exports, youth_survey),
    )
    return [make() for make in makers]
