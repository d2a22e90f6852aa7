from datetime import date, datetime, timedelta

import polars as pl
import pytest

import recommender
import reports
from tests.reports.scenes import Page


@pytest.fixture(scope="module")
def proposed():
    rows = range(300)
    return recommender.propose(
        pl.DataFrame(
            {
                "kind": ["SECRET", "HUSH", "N/A"] * 100,
                "amount": [777_000.5 + row * 37 % 100 for row in rows],
                "day": [date(1987, 1, 1) + timedelta(row) for row in rows],
                "at": [datetime(1987, 1, 1) + timedelta(hours=row) for row in rows],
                "flag": [True, False, None] * 100,
                "parts": [[1]] * 300,
                "nothing": [None] * 300,
            }
        )
    )


def test_each_column_has_a_card_and_each_finding_a_link(proposed):
    page = Page(reports.profile_page(proposed.profile))
    cards = [f"#{card['id']}" for card in page.all("article")]
    links = [link["href"] for link in page.all("a")]
    assert len(cards) == 7
    assert cards[0] in links
    assert set(links) <= set(cards)
    assert [text for text in ('"SECRET"', "777,000.5", "1987-01-01", "100 33.3%") if text not in page.text] == []


def test_every_proposal_shows_with_its_evidence_and_the_ruleset_downloads(proposed):
    page = Page(reports.show(proposed).html)
    assert page.downloads == {"rules.dqdl": proposed.text}
    for each in proposed.proposals:
        assert f"{each.rule} {each.evidence} copy".lower() in page.text.lower()


def test_without_values_only_names_types_and_counts_show(proposed):
    page = Page(reports.profile_page(proposed.profile, recommendation=proposed, values=False))
    assert not [text for text in ("SECRET", "HUSH", "N/A", "777", "1987") if text in page.text]
    assert not page.downloads
    assert 'Completeness "kind"' in page.text
    assert 'ColumnValues "kind" …' in page.text


def test_an_empty_table_has_a_page():
    assert "0 rows" in Page(reports.profile_page(recommender.profile(pl.DataFrame(schema={"x": pl.Int64})))).text
