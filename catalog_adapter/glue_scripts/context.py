"""GlueContext, with its readers and writers."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import DataFrame, SparkSession

from catalog_adapter.catalog.names import TableName
from catalog_adapter.glue_scripts import sinks, sources
from catalog_adapter.glue_scripts.environment import current
from catalog_adapter.glue_scripts.frames import DynamicFrame
from catalog_adapter.glue_scripts.refusals import NotSupportedError, Options, Partial
from catalog_adapter.glue_scripts.server_sinks import write_table
from catalog_adapter.glue_scripts.transfer import to_spark

Given = Mapping[str, Any] | None

_ACTIONS = ("preactions", "postactions")


class GlueContext(Partial):
    def __init__(self, sparkContext: SparkContext | SparkSession) -> None:
        self.spark_session = sparkContext if isinstance(sparkContext, SparkSession) else SparkSession(sparkContext)
        self.sparkSession = self.spark_session
        self.create_dynamic_frame, self.write_dynamic_frame = DynamicFrameReader(self), DynamicFrameWriter(self)
        self.create_dynamic_frame_from_options = self.create_dynamic_frame.from_options
        self.create_dynamic_frame_from_catalog = self.create_dynamic_frame.from_catalog
        self.write_dynamic_frame_from_options = self.write_dynamic_frame.from_options
        self.write_dynamic_frame_from_catalog = self.write_dynamic_frame.from_catalog
        self.create_data_frame = DataFrameReader(self.create_dynamic_frame)

    def get_logger(self) -> logging.Logger:
        if not (logger := logging.getLogger("glue")).handlers:
            logger.addHandler(logging.StreamHandler())
            logger.setLevel(logging.INFO)
        return logger

    def getSink(self, connection_type: str, format: str = "", transformation_ctx: str = "", **options: Any) -> DataSink:
        return DataSink(connection_type, options, transformation_ctx, format)

    def purge_s3_path(self, s3_path: str, options: Given = None, transformation_ctx: str = "") -> None:
        """Delete the files that are older than `retentionPeriod` hours, which are a week by default."""
        hours = float(Options("purge_s3_path", options, ["retentionPeriod"]).get("retentionPeriod", 168))
        if (folder := current().buckets.mapped(s3_path)) is None:
            raise NotSupportedError("purge_s3_path outside a mapped bucket")
        for file in filter(Path.is_file, [folder, *folder.rglob("*")]):
            if file.stat().st_mtime <= time.time() - 3600 * hours:
                file.unlink()


class DynamicFrameReader(Partial):
    def __init__(self, context: GlueContext) -> None:
        self._context = context

    def from_options(
        self,
        connection_type: str,
        connection_options: Given = None,
        format: str = "",
        format_options: Given = None,
        transformation_ctx: str = "",
    ) -> DynamicFrame:
        if (kind := connection_type.lower()) in sources.SERVERS:
            rows = sources.from_server(current(), connection_options or {}, transformation_ctx)
        elif kind in ("s3", "parquet", "orc"):
            rows = sources.from_files(
                current(), connection_options or {}, format or kind, format_options, transformation_ctx
            )
        else:
            raise NotSupportedError(f'the source "{connection_type}"')
        return DynamicFrame(to_spark(self._context.spark_session, rows), self._context, transformation_ctx)

    def from_catalog(
        self,
        database: str = "",
        table_name: str = "",
        redshift_tmp_dir: str = "",
        transformation_ctx: str = "",
        push_down_predicate: str = "",
        additional_options: Given = None,
        name_space: str = "",
    ) -> DynamicFrame:
        options = Options(
            "a catalog source",
            additional_options,
            ("catalogPartitionPredicate", "groupFiles", "groupSize", "aws_iam_role"),
        )
        predicates = [push_down_predicate, options.get("catalogPartitionPredicate", "")]
        rows = sources.from_catalog(current(), database or name_space, table_name, predicates, transformation_ctx)
        return DynamicFrame(to_spark(self._context.spark_session, rows), self._context, transformation_ctx)


class DataFrameReader(Partial):
    def __init__(self, reader: DynamicFrameReader) -> None:
        self._reader = reader

    def from_catalog(self, *arguments: Any, **keywords: Any) -> DataFrame:
        return self._reader.from_catalog(*arguments, **keywords).toDF()


class DynamicFrameWriter(Partial):
    def __init__(self, context: GlueContext) -> None:
        self._context = context

    def from_options(
        self,
        frame: DynamicFrame,
        connection_type: str,
        connection_options: Given = None,
        format: str = "",
        format_options: Given = None,
        transformation_ctx: str = "",
    ) -> DynamicFrame:
        sink = DataSink(connection_type, connection_options or {}, transformation_ctx)
        sink.setFormat(format, **(format_options or {}))
        return sink.writeFrame(frame)

    def from_jdbc_conf(
        self,
        frame: DynamicFrame,
        catalog_connection: str,
        connection_options: Given = None,
        redshift_tmp_dir: str = "",
        transformation_ctx: str = "",
    ) -> DynamicFrame:
        return self.from_options(frame, "jdbc", {**(connection_options or {}), "connectionName": catalog_connection})

    def from_catalog(
        self,
        frame: DynamicFrame,
        database: str,
        table_name: str,
        redshift_tmp_dir: str = "",
        transformation_ctx: str = "",
        additional_options: Given = None,
    ) -> DynamicFrame:
        record = current().catalog.table(TableName(database.lower(), table_name.lower()))
        if record.connection:
            table = (
                ".".join(record.location.split("/")[-2:])
                if record.location.count("/") > 1
                else record.location.rpartition("/")[2]
            )
            return self.from_jdbc_conf(frame, record.connection, {**(additional_options or {}), "dbtable": table})
        given = {"path": record.location, "partitionKeys": record.key_names, **(additional_options or {})}
        sink = DataSink("s3", given, transformation_ctx, "json" if record.format == "jsonl" else record.format)
        rows = frame
        if record.format == "csv":  # whose columns may be found by their place
            sink.setFormat(
                "csv", separator=record.options.separator or ",", writeHeader=record.options.header is not False
            )
            names = [each.name for each in record.all_columns]
            if sorted(map(str.lower, frame.toDF().columns)) != sorted(map(str.lower, names)):
                raise NotSupportedError(f"writing other columns than its own to the CSV table {record.name}")
            rows = frame.select_fields(names)
        sink.setCatalogInfo(database, table_name)
        sink.writeFrame(rows)
        return frame


class DataSink(Partial):
    def __init__(self, connection_type: str, options: Mapping[str, Any], context: str, format: str = "") -> None:
        if connection_type.lower() not in ("s3", "parquet", *sources.SERVERS):
            raise NotSupportedError(f'the sink "{connection_type}"')
        self._is_server = connection_type.lower() in sources.SERVERS
        known = (*sources.OF_SERVERS, *_ACTIONS) if self._is_server else sinks.OF_SINKS
        self._options, self._context = Options(f"a {connection_type} sink", options, known), context
        self._kind, self._format, self._format_options = connection_type, format, dict[str, Any]()
        self._table: TableName | None = None

    def setCatalogInfo(self, catalogDatabase: str, catalogTableName: str) -> None:
        self._table = TableName(catalogDatabase.lower(), catalogTableName.lower())

    def setFormat(self, format: str, **options: Any) -> None:
        self._format, self._format_options = format, options

    def writeFrame(self, dynamic_frame: DynamicFrame, info: str = "") -> DynamicFrame:
        environment, options, frame = current(), self._options, dynamic_frame.toDF()
        if self._is_server:
            actions = (options.get(name, "") for name in _ACTIONS)
            write_table(environment, frame, options.required("connectionName"), options.required("dbtable"), *actions)
            return dynamic_frame
        alters = options.choice("updateBehavior", "update_in_database", "log") == "update_in_database"
        table = self._table if options.flag("enableUpdateCatalog") else None
        if table:
            sinks.require_fit(environment, table, options, self._format or self._kind)
        written = sinks.write_files(
            environment, frame, options, self._format or self._kind, self._format_options, self._context
        )
        if table:
            sinks.register(environment, table, frame, written, alters=alters)
        return dynamic_frame

    write = writeFrame
