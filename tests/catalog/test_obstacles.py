"""What gets in the way of a crawl must neither stop it, nor cost the catalog anything, nor let a check pass."""

import os
from pathlib import Path

import pytest

from catalog_adapter import crawl, open_table
from catalog_adapter.catalog.definitions import edit_table
from dqdl.errors import MissingDataError, SourceError
from dqdl.storage.listing import listing
from tests.catalog.helpers import lake, rows, statuses

ORDERS, PEOPLE = "id,total\n1,2\n", "name,age\nfig,3\n"


@pytest.fixture
def lock(monkeypatch):
    """Permissions do not hold root back, so the refusal is made here."""
    locked, scandir = set(), os.scandir

    def refusing(path):
        if os.fspath(path).rstrip("/") in locked:
            raise PermissionError(13, "Permission denied", os.fspath(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    return locked.add


@pytest.mark.parametrize("target", ["nowhere.csv", "link.csv"])
def test_a_broken_link_is_reported_and_stops_a_check_until_it_is_excluded(embedded, target):
    root = lake({"orders/a.csv": ORDERS, "people/a.csv": PEOPLE})
    Path(root, "orders/link.csv").symlink_to(target)
    report = crawl(embedded, root)
    assert statuses(report) == {"orders": "created", "people": "created"}
    assert [problem.location for problem in report.problems] == [f"{root}/orders/link.csv"]
    with pytest.raises(SourceError, match=r"cannot read .*link\.csv") as raised:
        open_table(embedded, "default.orders")
    assert not isinstance(raised.value, MissingDataError)
    assert crawl(embedded, root, exclude=["orders/link.csv"]).problems == crawl(embedded, root).problems == []
    assert rows(embedded, "default.orders") == [(1, 2)]


def test_a_folder_that_cannot_be_listed_has_not_vanished(embedded, lock):
    root = lake({"orders/y=1/m=1/a.csv": ORDERS, "orders/y=2/m=1/a.csv": ORDERS, "people/a.csv": PEOPLE})
    crawl(embedded, root)
    lock(f"{root}/orders/y=2")
    lock(f"{root}/people")
    report = crawl(embedded, root)
    assert statuses(report) == {"orders": "unchanged"}
    assert [problem.location for problem in report.problems] == [f"{root}/orders/y=2", f"{root}/people"]
    for name in ("default.orders", "default.people"):
        with pytest.raises(SourceError, match="permission denied"):
            open_table(embedded, name)
    lock(root)
    with pytest.raises(SourceError, match="permission denied"):
        crawl(embedded, root)


def test_a_table_in_a_hidden_folder_outlives_a_crawl_around_it(embedded):
    root = lake({"_staging/orders/a.csv": ORDERS, "people/a.csv": PEOPLE})
    crawl(embedded, f"{root}/_staging")
    assert statuses(crawl(embedded, root)) == {"people": "created"}


def test_an_edit_made_during_a_crawl_is_kept(embedded):
    root = lake({"orders/a.csv": ORDERS})
    crawl(embedded, root)
    lake({"orders/b.csv": "id,total,note\n1,2,x\n"})
    crawl(embedded, root, progress=lambda *_: edit_table(embedded, "default.orders", exclude=["*.tmp"], header=True))
    table = embedded.table("default.orders")
    assert (table.exclusions, table.options.header, len(table.columns)) == ((f"{root}/orders/*.tmp",), True, 3)


@pytest.mark.parametrize("location", ["nowhere", "nowhere/*.csv"])
def test_a_location_with_nothing_there_has_an_error_of_its_own(location):
    with pytest.raises(MissingDataError):
        listing(location)


def test_the_name_of_a_folder_that_has_gone_is_not_taken_for_a_glob(embedded):
    root = lake({"x[1]/a.csv": ORDERS})
    crawl(embedded, root)
    Path(root, "x[1]").rename(f"{root}/x1")
    with pytest.raises(SourceError, match="has no file at"):
        open_table(embedded, "default.x_1_")
    assert statuses(crawl(embedded, root)) == {"x1": "created", "x_1_": "vanished"}
