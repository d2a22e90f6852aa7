"""The catalog interface on the AWS Glue Data Catalog, reached with the standard AWS settings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from catalog_adapter.catalog.base import Catalog, conflict, taken_ruleset_name
from catalog_adapter.catalog.errors import CatalogError, ConflictError, NotFoundError
from catalog_adapter.catalog.glue import conversions, updates
from catalog_adapter.catalog.glue.serdes import Shape
from catalog_adapter.catalog.names import TableName, plain_name
from catalog_adapter.catalog.records import Database, Partition, SavedRuleset, Storage, TableRecord, Values
from dqdl.common.imports import needs_extra

with needs_extra("aws", "The Glue Data Catalog"):
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

_CONNECT_TIMEOUT_SECONDS = 10
_MOST_WRITTEN, _MOST_DELETED = 100, 25  # partitions in one request
_NOT_FOUND, _EXISTS = "EntityNotFoundException", "AlreadyExistsException"
_ERRORS = {_NOT_FOUND: NotFoundError, _EXISTS: ConflictError, "ConcurrentModificationException": ConflictError}

_Item = TypeVar("_Item")


class GlueCatalog(Catalog):
    """AWS Glue's Data Catalog.

    Glue has no transactions: a table is written before its partitions, and repeating the call finishes it.
    """

    is_shared = True

    def __init__(self, start: Path | None = None, *, catalog_id: str | None = None, client: Any = None) -> None:
        super().__init__(start)
        self._scope = {"CatalogId": catalog_id} if catalog_id else {}
        config = Config(connect_timeout=_CONNECT_TIMEOUT_SECONDS, retries={"mode": "standard"})
        try:
            self._client = client or boto3.Session().client("glue", config=config)
        except (BotoCoreError, ValueError) as error:
            raise CatalogError(f"cannot use the Glue Data Catalog: {error}") from None

    def dataset(self, table: TableName) -> str:
        return ":".join(["glue", *self._scope.values(), str(table)])

    def databases(self) -> list[Database]:
        found = self._pages("get_databases", "DatabaseList", **self._scope)
        return sorted(Database(each["Name"].lower(), each.get("Description", "")) for each in found)

    def put_database(self, database: Database) -> None:
        wanted = {"Name": plain_name(database.name, "database"), "Description": database.description}
        try:
            self._call("create_database", DatabaseInput=wanted, **self._scope)
        except ConflictError:
            current = self._call("get_database", Name=wanted["Name"], **self._scope)["Database"]
            changed = self._writable(current, "DatabaseInput") | wanted
            self._call("update_database", Name=wanted["Name"], DatabaseInput=changed, **self._scope)

    def _drop_database(self, name: str) -> None:
        self._call("delete_database", Name=name, **self._scope)

    def tables(self, database: str) -> list[TableRecord]:
        try:
            found = list(self._pages("get_tables", "TableList", DatabaseName=database.lower(), **self._scope))
        except NotFoundError:
            return []
        records = (
            conversions.table_record(each | {"DatabaseName": database}) for each in found
        )  # as in `_table_shape`
        return sorted(records, key=lambda table: table.name)

    def find_table(self, name: TableName) -> TableRecord | None:
        shape = self._table_shape(name)
        return conversions.table_record(shape) if shape else None

    def versions(self, name: TableName) -> list[TableRecord]:
        try:
            found = list(self._pages("get_table_versions", "TableVersions", **self._of(name)))
        except NotFoundError:
            return []
        found.sort(key=lambda each: int(each["VersionId"]))
        tables = (each["Table"] | {"VersionId": each["VersionId"], "DatabaseName": name.database} for each in found)
        return list(map(conversions.table_record, tables))

    def storage(self, table: TableRecord) -> Storage:
        return conversions.storage(table, self._table_shape(table.name))

    def _put_table(self, table: TableRecord, add: Sequence[Partition], remove: Sequence[Values]) -> TableRecord:
        shape = self._table_shape(table.name)
        current = conversions.table_record(shape) if shape else None
        if current != table:
            if table.version != (current and current.version):
                raise conflict(table.name)
            if current is None:
                self._create_table(table)
            else:
                self._update_table(shape, current, table)
            if not (shape := self._table_shape(table.name)):
                raise conflict(table.name)
        self._remove_partitions(table.name, remove)
        inputs = [conversions.partition_input(partition, table, shape["StorageDescriptor"]) for partition in add]
        self._add_partitions(table.name, inputs)
        return conversions.table_record(shape)

    def _create_table(self, table: TableRecord) -> None:
        request = {"DatabaseName": table.name.database, "TableInput": conversions.table_input(table), **self._scope}
        try:
            self._call("create_table", **request)
        except NotFoundError:
            with suppress(ConflictError):
                self._call("create_database", DatabaseInput={"Name": table.name.database}, **self._scope)
            self._call("create_table", **request)

    def _update_table(self, shape: Shape, current: TableRecord, table: TableRecord) -> None:
        stored = self._writable(shape, "TableInput")
        changed = updates.updated_table(stored, current, table)
        if current.key_names != table.key_names:
            self._change_keys(table.name, stored, changed, str(current.version))
            return
        self._send_table(table.name, changed, str(current.version))
        before, after = stored.get("StorageDescriptor", {}), changed.get("StorageDescriptor", {})
        if table.partition_keys and updates.followed_descriptor(before, before, after) != before:
            self._update_partitions(
                table.name,
                [
                    each | {"StorageDescriptor": followed}
                    for each in self._partition_inputs(table.name)
                    if (own := each.get("StorageDescriptor", {}))
                    != (followed := updates.followed_descriptor(own, before, after))
                ],
            )

    def _change_keys(self, name: TableName, stored: Shape, changed: Shape, version: str) -> None:
        """Change a table's partition keys.

        Its partitions are removed first, once Glue has shown that it takes an update.
        """
        if partitions := self._partition_inputs(name):
            self._send_table(name, stored, version, SkipArchive=True)
            version = str(self._table_shape(name).get("VersionId", version))
        try:
            self._remove_partitions(name, [tuple(each["Values"]) for each in partitions])
            self._send_table(name, changed, version)
        except BaseException:
            if self._table_shape(name).get("PartitionKeys") == stored.get("PartitionKeys"):
                self._add_partitions(name, partitions)
            raise

    def _send_table(self, name: TableName, table: Shape, version: str, **more: bool) -> None:
        request = {"DatabaseName": name.database, "TableInput": table, "VersionId": version}
        self._call("update_table", **request, **more, **self._scope)

    def _partition_inputs(self, name: TableName) -> list[Shape]:
        found = self._pages("get_partitions", "Partitions", **self._of(name))
        return [self._writable(each, "PartitionInput") for each in found]

    def _add_partitions(self, name: TableName, inputs: Sequence[Shape]) -> None:
        """Add partitions. One that exists keeps what the new input leaves out, such as its own parameters."""
        for batch in _batches(inputs, _MOST_WRITTEN):
            answer = self._call("batch_create_partition", PartitionInputList=batch, **self._of(name))
            existing = [error["PartitionValues"] for error in _errors_of(answer, name, allowed=_EXISTS)]
            stored = self._stored_partitions(name, existing)
            pairs = ((stored[values], each) for each in batch if (values := tuple(each["Values"])) in stored)
            self._update_partitions(name, [new for old, each in pairs if (new := updates.merged(old, each)) != old])

    def _stored_partitions(self, name: TableName, values: Sequence[list[str]]) -> dict[tuple[str, ...], Shape]:
        found: dict[tuple[str, ...], Shape] = {}
        wanted = [{"Values": each} for each in values]
        while wanted:
            answer = self._call("batch_get_partition", PartitionsToGet=wanted, **self._of(name))
            found |= {tuple(each["Values"]): self._writable(each, "PartitionInput") for each in answer["Partitions"]}
            wanted = answer.get("UnprocessedKeys", []) if answer["Partitions"] else []
        if len(found) < len(values):
            raise conflict(name)
        return found

    def _update_partitions(self, name: TableName, inputs: Sequence[Shape]) -> None:
        for batch in _batches(inputs, _MOST_WRITTEN):
            entries = [{"PartitionValueList": each["Values"], "PartitionInput": each} for each in batch]
            _errors_of(self._call("batch_update_partition", Entries=entries, **self._of(name)), name)

    def _remove_partitions(self, name: TableName, partitions: Sequence[Values]) -> None:
        for batch in _batches([{"Values": conversions.value_list(values)} for values in partitions], _MOST_DELETED):
            answer = self._call("batch_delete_partition", PartitionsToDelete=batch, **self._of(name))
            _errors_of(answer, name, allowed=_NOT_FOUND)

    def drop_table(self, name: TableName) -> None:
        self.table(name)
        self._call("delete_table", DatabaseName=name.database, Name=name.table, **self._scope)

    def partitions(self, name: TableName) -> list[Partition]:
        table, partitions = self._table_shape(name), []
        for shape in self._pages("get_partitions", "Partitions", **self._of(name)) if table else ():
            try:
                partitions.append(conversions.partition_record(shape, table))
            except CatalogError as error:
                raise CatalogError(
                    f"cannot read the partition {'/'.join(shape['Values'])} of {name}: {error}"
                ) from None
        return partitions

    def rulesets(self, table: TableName) -> list[SavedRuleset]:
        listed = self._pages("list_data_quality_rulesets", "Rulesets", Filter={"TargetTable": self._of(table)})
        names = sorted(each["Name"] for each in listed)
        return [
            SavedRuleset(name, table, self._call("get_data_quality_ruleset", Name=name)["Ruleset"]) for name in names
        ]

    def put_ruleset(self, ruleset: SavedRuleset) -> None:
        """Create or update a ruleset. It is looked up first, since Glue does not always refuse a second creation."""
        request = {"Name": ruleset.name, "Ruleset": ruleset.text}
        try:
            target = self._call("get_data_quality_ruleset", Name=ruleset.name).get("TargetTable", {})
        except NotFoundError:
            self._call("create_data_quality_ruleset", **request, TargetTable=self._of(ruleset.table))
            return
        if (target.get("DatabaseName"), target.get("TableName")) != ruleset.table:
            raise taken_ruleset_name(ruleset)
        self._call("update_data_quality_ruleset", **request)

    def drop_ruleset(self, name: str) -> None:
        self._call("delete_data_quality_ruleset", Name=name)

    def _table_shape(self, name: TableName) -> Shape:
        """Return Glue's definition of a table, empty if there is none.

        Through a database link, Glue names the target.
        """
        try:
            answer = self._call("get_table", DatabaseName=name.database, Name=name.table, **self._scope)
        except NotFoundError:
            return {}
        return {**answer["Table"], "DatabaseName": name.database}

    def _of(self, name: TableName) -> Shape:
        return {"DatabaseName": name.database, "TableName": name.table, **self._scope}

    def _writable(self, shape: Shape, input_name: str) -> Shape:
        members = self._client.meta.service_model.shape_for(input_name).members
        return {key: value for key, value in shape.items() if key in members}

    def _pages(self, operation: str, key: str, **request: Any) -> Iterator[Shape]:
        """Yield the items of every page. Rulesets have no paginator, and an empty page may still have a next one."""
        while True:
            page = self._call(operation, **request)
            yield from page.get(key, ())
            if not page.get("NextToken"):
                return
            request["NextToken"] = page["NextToken"]

    def _call(self, operation: str, **request: Any) -> Shape:
        try:
            return dict(getattr(self._client, operation)(**request))
        except ClientError as error:
            code, message = (error.response["Error"].get(key) for key in ("Code", "Message"))
            if str(code).isdigit():  # no error of Glue's own, so the message is some server's whole page
                message = f"HTTP status {code}"
            raise _ERRORS.get(code, CatalogError)(f"Glue refused {error.operation_name}: {message or code}") from None
        except BotoCoreError as error:
            raise CatalogError(f"cannot use the Glue Data Catalog: {error}") from None


def _batches(items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _errors_of(answer: Shape, name: TableName, allowed: str | None = None) -> list[Shape]:
    """Return the errors of a batch's items, since the request succeeds even when they fail."""
    errors = list(answer.get("Errors", ()))
    for detail in (error["ErrorDetail"] for error in errors):
        if detail["ErrorCode"] != allowed:
            raise CatalogError(f"Glue refused a partition of {name}: {detail.get('ErrorMessage', detail['ErrorCode'])}")
    return errors
