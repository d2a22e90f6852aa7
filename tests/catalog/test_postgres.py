import json
from decimal import Decimal
from pathlib import Path

import pytest

from catalog_adapter import crawl
from catalog_adapter.catalog.connections import Connection
from catalog_adapter.catalog.errors import CatalogError
from tests.catalog.helpers import rows, schema, statuses
from tests.sources.servers import PASSWORD, USER


@pytest.fixture
def uri(postgres):
    postgres.execute(
        "CREATE SCHEMA crawled",
        "CREATE TABLE crawled.orders (id int, total numeric(9, 2), at timestamptz, tags text[])",
        "INSERT INTO crawled.orders VALUES (1, 2.5, NULL, NULL)",
        'CREATE VIEW crawled."Big.Orders" AS SELECT id FROM crawled.orders',
    )
    yield f"postgresql://{USER}@127.0.0.1:{postgres.port}/postgres"
    postgres.execute("DROP SCHEMA crawled CASCADE")


def test_a_connection_is_crawled_and_read(catalog, postgres, uri, monkeypatch):
    catalog.connections.put(Connection("shop", uri, "SHOP_PASSWORD"))
    with pytest.raises(CatalogError, match=r"needs its password in \$SHOP_PASSWORD"):
        crawl(catalog, "postgres/crawled/%", connection="shop")
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    crawl(catalog, "postgres/crawled/%", connection="shop")
    orders = catalog.table("default.postgres_crawled_orders")
    assert schema(orders) == {"id": "int", "total": "decimal(9,2)", "at": "timestamp", "tags": "string"}
    assert rows(catalog, orders) == [(1, Decimal("2.50"), None, None)]
    assert rows(catalog, "default.postgres_crawled_big_orders") == [(1,)]
    postgres.execute('DROP VIEW crawled."Big.Orders"', "ALTER TABLE crawled.orders ADD paid bool")
    assert statuses(crawl(catalog, "postgres/crawled/ord%", connection="shop")) == {
        "postgres_crawled_orders": "updated"
    }
    report = crawl(catalog, "postgres/crawled", connection="shop", exclude=["crawled/orders"])
    assert statuses(report) == {"postgres_crawled_big_orders": "vanished"}


def test_a_bare_uri_takes_the_standard_password_settings(embedded, uri, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    crawl(embedded, uri)
    assert rows(embedded, "default.postgres_crawled_big_orders") == [(1,)]
    assert set(statuses(crawl(embedded, uri)).values()) == {"unchanged"}


def test_the_password_is_never_stored_or_printed(command, embedded, uri, monkeypatch):
    table, with_password = "raw.postgres_crawled_orders", uri.replace("@", ":s3cr@", 1)
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    Path("r.dqdl").write_text("Rules = [RowCount = 1]")
    runs = [
        command("catalog", "connect", "shop", uri, "--password-env", "SHOP_PASSWORD"),
        command("catalog", "crawl", "%/crawled", "--connection", "shop", "--database", "raw"),
        command("check", table, "--rules", "r.dqdl", "--html", embedded.workspace.path / "page.html"),
        command("catalog", "show", table, "--format", "json"),
        command("catalog", "connections"),
        command("catalog", "connect", "bad", with_password),
        command("catalog", "connect", "bad", uri, "--password-env", PASSWORD),
        command("catalog", "crawl", with_password),
        command("catalog", "define", "raw.bad", with_password + "?table=t"),
        command("catalog", "edit", table, "--location", with_password),
    ]
    monkeypatch.setenv("SHOP_PASSWORD", "s3cr-wrong")
    runs.append(command("check", table, "--rules", "r.dqdl"))
    assert [status for status, _, _ in runs] == [0] * 5 + [2] * 6
    assert "s3cr" not in json.dumps(runs)
    assert not any(b"s3cr" in path.read_bytes() for path in embedded.workspace.path.iterdir())
