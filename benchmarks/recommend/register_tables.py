"""A third lot of public tables on which the recommender's priors were set: registers, panels and surveys.

The tables, by package and name: COUNT `rwm5yr`, causaldata `abortion`, wooldridge `happiness`, `injury` and `charity`,
sandwich `InstInnovation`, DAAG `cricketer` and `monica`, mlmRev `star`, modeldata `hpc_data` and `credit_data`,
Stat2Data `MathPlacement`, stevedata `coffee_imports` and `anes_partytherms`, mosaicData `Births`, AER `HMDA`, Ecdat
`Benefits`, Lahman's `AwardsSharePlayers`, `AllstarFull`, `CollegePlaying` and `Teams`.
"""

from __future__ import annotations

import polars as pl
from datasets import Table, cut, in_order, lahman, r_table, runs


def tables() -> list[Table]:
    year, season = pl.col("year"), pl.col("yearID")
    cricketers = cut(r_table("DAAG", "cricketer"), year // 5)[1:-1]
    votes = cut(lahman("AwardsSharePlayers").filter(season.is_between(1950, 2021)), season // 3)
    all_stars = cut(lahman("AllstarFull").filter(season.is_between(1936, 2023)), season // 4)
    alumni = cut(lahman("CollegePlaying").filter(season.is_between(1950, 2009)), season // 2)
    teams = cut(lahman("Teams").filter(season.is_between(1920, 2019)), season // 5)
    firms = in_order(r_table("sandwich", "InstInnovation"), "year")
    attitudes = in_order(r_table("stevedata", "anes_partytherms"), "year")
    return [
        Table("doctor_visits", in_order(r_table("COUNT", "rwm5yr"), "year"), ("docvis", "age", "hhninc"), ()),
        Table("state_health", cut(r_table("causaldata", "abortion"), year), ("totpop", "income", "poverty"), ()),
        Table("happiness", in_order(r_table("wooldridge", "happiness"), "year"), ("prestige", "educ", "tvhours"), ()),
        Table("firms", firms, ("sales", "employment", "value"), ()),
        Table("cricketers", cricketers, ("life",), ()),
        Table("pupils", runs(r_table("mlmRev", "star"), 20), ("read", "math", "exp"), ("birthq",)),
        Table("compute_jobs", runs(r_table("modeldata", "hpc_data"), 16), ("compounds", "input_fields"), ()),
        Table("borrowers", runs(r_table("modeldata", "credit_data"), 16), ("Income", "Amount", "Price"), ()),
        Table("placements", runs(r_table("Stat2Data", "MathPlacement"), 16), ("SATM", "PlcmtScore"), ("Recommends",)),
        Table("coffee_imports", cut(r_table("stevedata", "coffee_imports"), year), ("value",), ()),
        Table("heart_attacks", in_order(r_table("DAAG", "monica"), "yronset"), ("age",), ()),
        Table("daily_births", cut(r_table("mosaicData", "Births"), year), ("births",), ("date",)),
        Table("attitudes", attitudes, ("therm_dem", "age"), ("stateabb",)),
        Table("injury_claims", runs(r_table("wooldridge", "injury"), 16), ("durat", "prewage", "totmed"), ()),
        Table("mortgages", runs(r_table("AER", "HMDA"), 15), ("pirat", "lvrat"), ()),
        Table("benefits", in_order(r_table("Ecdat", "Benefits"), "yrdispl"), ("statemb", "age", "rr"), ()),
        Table("donations", runs(r_table("wooldridge", "charity"), 16), ("gift", "avggift"), ()),
        Table("award_votes", votes, ("pointsWon",), ("playerID", "lgID")),
        Table("all_stars", all_stars, (), ("playerID", "gameID", "teamID")),
        Table("alumni", alumni, (), ("playerID", "schoolID")),
        Table("teams", teams, ("R", "HR", "attendance"), ("teamID", "franchID")),
    ]
