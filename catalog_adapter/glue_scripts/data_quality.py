"""EvaluateDataQuality, on our engine, with Glue's outcome frames."""

from __future__ import annotations

import json
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame

import dqdl
from catalog_adapter.glue_scripts.environment import current
from catalog_adapter.glue_scripts.frames import DynamicFrame, DynamicFrameCollection
from catalog_adapter.glue_scripts.refusals import Options, Partial
from catalog_adapter.glue_scripts.sinks import put
from dqdl.common.display import printable
from dqdl.storage.scratch import process_file
from dqdl.storage.workspace import Workspace

_OUTCOMES = (
    "Rule string, Outcome string, FailureReason string, EvaluatedMetrics map<string,double>, EvaluatedRule string"
)
_PUBLISHING = (
    *("dataQualityEvaluationContext", "enableDataQualityResultsPublishing", "resultsS3Prefix"),
    *("enableDataQualityCloudWatchMetrics", "enableDataQualityMetrics"),
)
_ADDITIONAL = (
    *("compositeRuleEvaluation.method", "rowLevelConfiguration.filteredRowLabel", "observations.scope"),
    *("performanceTuning.caching", "dataQualityResultsPublishing.strategy", "publishAggregatedMetrics.status"),
)


class EvaluateDataQuality(Partial):
    DATA_QUALITY_RULE_OUTCOMES_KEY = "ruleOutcomes"
    DATA_QUALITY_ROW_LEVEL_OUTCOMES_KEY = "rowLevelOutcomes"
    DATA_QUALITY_ORIGINAL_DATA_KEY = "originalData"

    @classmethod
    def apply(
        cls, frame: DynamicFrame, ruleset: str, publishing_options: Mapping[str, Any] | None = None, **more: Any
    ) -> DynamicFrame:
        return cls().process_rows(frame, ruleset, publishing_options, **more)[cls.DATA_QUALITY_RULE_OUTCOMES_KEY]

    def process_rows(
        self,
        frame: DynamicFrame,
        ruleset: str,
        publishing_options: Mapping[str, Any] | None = None,
        additional_options: Mapping[str, Any] | None = None,
        additional_data_sources: Mapping[str, DynamicFrame] | None = None,
    ) -> DynamicFrameCollection:
        publishing = Options("publishing_options", publishing_options, _PUBLISHING)
        more: Any = Options("additional_options", additional_options, _ADDITIONAL)
        dataset = f"{current().job_name}.{publishing.get('dataQualityEvaluationContext') or 'default_context'}"
        is_published = publishing.flag("enableDataQualityResultsPublishing", default=True)
        has_history = is_published or Workspace.find().history_path.exists()
        result = dqdl.evaluate(
            frame.toDF(),
            ruleset,
            references={alias: each.toDF() for alias, each in (additional_data_sources or {}).items()},
            history=dqdl.History(Workspace.find().create().history_path) if has_history else None,
            dataset=dataset,
            record=is_published,
            composite=more.choice("compositeRuleEvaluation.method", "column", "row"),
            filtered_rows=more.choice("rowLevelConfiguration.filteredRowLabel", "passed", "skipped"),
            observe_rules=more.choice("observations.scope", "none", "all") == "all",
        )
        print(printable(f"{dataset}: {result.summary}"), file=sys.stderr)  # most scripts throw the outcomes away
        document = result.to_dict()
        if prefix := publishing.get("resultsS3Prefix"):
            _publish(document, prefix)
        frames = {
            self.DATA_QUALITY_RULE_OUTCOMES_KEY: frame.derived(_rule_outcomes(frame.toDF(), document)),
            self.DATA_QUALITY_ROW_LEVEL_OUTCOMES_KEY: frame.derived(result.rows()),
            self.DATA_QUALITY_ORIGINAL_DATA_KEY: frame,
        }
        return DynamicFrameCollection(frames, frame.glue_ctx)


def _rule_outcomes(frame: DataFrame, document: Mapping[str, Any]) -> DataFrame:
    """A rule that could not run has failed, since scripts look for that word alone."""
    rows = [
        (
            each["Description"],
            "Passed" if each["Result"] == "PASS" else "Failed",
            None if each["Result"] == "PASS" else each.get("EvaluationMessage", ""),
            each["EvaluatedMetrics"],
            each["EvaluatedRule"],
        )
        for each in document["RuleResults"]
    ]
    return frame.sparkSession.createDataFrame(rows, _OUTCOMES).coalesce(1)


def _publish(document: Mapping[str, Any], prefix: str) -> None:
    place, file = current().buckets.place(prefix).rstrip("/"), Path(process_file())
    file.write_text(json.dumps(document))
    put(file, f"{place}/dqresult-{uuid.uuid4().hex}.json")
