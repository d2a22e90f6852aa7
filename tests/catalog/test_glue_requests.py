"""What moto lacks. Stubber holds each request and answer to the shapes of Glue's API."""

from dataclasses import replace

import boto3
import pytest
from botocore.stub import ANY, Stubber

from catalog_adapter import check_table, open_catalog
from catalog_adapter.catalog.errors import CatalogError, ConflictError
from catalog_adapter.catalog.glue.client import GlueCatalog
from catalog_adapter.catalog.glue.conversions import table_input
from catalog_adapter.catalog.records import SavedRuleset
from tests.catalog.helpers import lake
from tests.catalog.test_behaviour import NAME, ORDERS, year

SCOPE = {"CatalogId": "123456789012"}
TARGET = {"DatabaseName": "raw", "TableName": "orders", **SCOPE}
RULESET = SavedRuleset("daily", NAME, "Rules = [RowCount = 1]")
RULESET_FIELDS = {"Name": "daily", "Ruleset": RULESET.text}


@pytest.fixture(scope="module")
def client():
    return boto3.Session().client("glue")


@pytest.fixture
def stub(client):
    with Stubber(client) as stubber:
        yield stubber
        stubber.assert_no_pending_responses()


@pytest.fixture
def stubbed(client, stub):
    return GlueCatalog(catalog_id=SCOPE["CatalogId"], client=client)


def shape(table):
    return {**table_input(table), "DatabaseName": "raw", "VersionId": "0"}


def test_paging_goes_on_past_an_empty_page(stubbed, stub):
    request, other = {"DatabaseName": "raw", **SCOPE}, replace(ORDERS, name=NAME._replace(table="a"))
    stub.add_response("get_tables", {"TableList": [shape(ORDERS)], "NextToken": "1"}, request)
    stub.add_response("get_tables", {"TableList": [], "NextToken": "2"}, request | {"NextToken": "1"})
    stub.add_response("get_tables", {"TableList": [shape(other)]}, request | {"NextToken": "2"})
    assert stubbed.tables("RAW") == [other, ORDERS]


def test_a_check_takes_the_ruleset_that_glue_has_for_the_table(stubbed, stub):
    table = replace(ORDERS, location=lake({"a.parquet": {"id": [1]}}), partition_keys=())
    request = {"Filter": {"TargetTable": TARGET}}
    stub.add_response("get_table", {"Table": shape(table)}, {"DatabaseName": "raw", "Name": "orders", **SCOPE})
    stub.add_response("list_data_quality_rulesets", {"Rulesets": [], "NextToken": "1"}, request)
    stub.add_response("list_data_quality_rulesets", {"Rulesets": [{"Name": "daily"}]}, request | {"NextToken": "1"})
    stub.add_response("get_data_quality_ruleset", RULESET_FIELDS, {"Name": "daily"})
    result = check_table(stubbed, "raw.orders")
    assert (result.summary, result.dataset) == ("1 passed, 0 failed", "glue:123456789012:raw.orders")


def test_a_ruleset_is_created_replaced_and_dropped(stubbed, stub):
    stub.add_client_error("get_data_quality_ruleset", "EntityNotFoundException")
    stub.add_response("create_data_quality_ruleset", {}, RULESET_FIELDS | {"TargetTable": TARGET})
    stubbed.put_ruleset(RULESET)
    stub.add_response("get_data_quality_ruleset", {"TargetTable": TARGET}, {"Name": "daily"})
    stub.add_response("update_data_quality_ruleset", {}, RULESET_FIELDS)
    stubbed.put_ruleset(RULESET)
    stub.add_response("delete_data_quality_ruleset", {}, {"Name": "daily"})
    stubbed.drop_ruleset("daily")
    stub.assert_no_pending_responses()


def test_another_tables_ruleset_is_not_replaced(stubbed, stub):
    stub.add_response("get_data_quality_ruleset", {"TargetTable": TARGET | {"TableName": "other"}})
    with pytest.raises(CatalogError, match="another table"):
        stubbed.put_ruleset(RULESET)


def test_an_update_names_the_version_that_it_read(stubbed, stub):
    stub.add_response("get_table", {"Table": shape(ORDERS)})
    request = {"DatabaseName": "raw", "TableInput": ANY, "VersionId": "0", **SCOPE}
    stub.add_client_error("update_table", "ConcurrentModificationException", expected_params=request)
    with pytest.raises(ConflictError):
        stubbed.put_table(replace(ORDERS, description="new", version=0))


def test_a_partition_that_glue_refuses_is_an_error(stubbed, stub):
    stub.add_response("get_table", {"Table": shape(ORDERS)})
    error = {"PartitionValues": ["2024"], "ErrorDetail": {"ErrorCode": "InternalServiceException"}}
    stub.add_response("batch_create_partition", {"Errors": [error]})
    with pytest.raises(CatalogError, match="refused a partition"):
        stubbed.put_table(ORDERS, [year("2024")])


def test_a_refusal_is_not_taken_for_a_missing_table(stubbed, stub):
    stub.add_client_error("get_table", "AccessDeniedException", "not authorized")
    with pytest.raises(CatalogError, match="Glue refused GetTable: not authorized"):
        stubbed.find_table(NAME)


def test_an_endpoint_that_does_not_answer():
    with pytest.raises(CatalogError, match="cannot use the Glue Data Catalog"):
        open_catalog("glue").databases()


def test_a_table_in_a_linked_database_keeps_the_name_that_was_asked_for(stubbed, stub):
    theirs = shape(ORDERS) | {"DatabaseName": "owners"}
    stub.add_response("get_tables", {"TableList": [theirs]})
    stub.add_response("get_table", {"Table": theirs})
    assert [stubbed.tables("raw")[0].name, stubbed.table(NAME).name] == [NAME, NAME]
