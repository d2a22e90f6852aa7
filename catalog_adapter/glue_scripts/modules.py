"""The modules `awsglue`, `awsgluedq` and `gs_*`. No file has these names, so they exist only on request."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from pyspark.sql import DataFrame

from catalog_adapter.glue_scripts.context import GlueContext
from catalog_adapter.glue_scripts.data_quality import EvaluateDataQuality
from catalog_adapter.glue_scripts.frames import DynamicFrame, DynamicFrameCollection
from catalog_adapter.glue_scripts.job import GlueArgumentError, Job, getResolvedOptions
from catalog_adapter.glue_scripts.studio_transforms import STUDIO_TRANSFORMS
from catalog_adapter.glue_scripts.transforms import TRANSFORMS

_MEMBERS: dict[str, dict[str, object]] = {
    "awsglue": {"DynamicFrame": DynamicFrame},
    "awsglue.context": {"GlueContext": GlueContext},
    "awsglue.dynamicframe": {"DynamicFrame": DynamicFrame, "DynamicFrameCollection": DynamicFrameCollection},
    "awsglue.job": {"Job": Job},
    "awsglue.transforms": dict(TRANSFORMS),
    "awsglue.utils": {"getResolvedOptions": getResolvedOptions, "GlueArgumentError": GlueArgumentError},
    "awsgluedq": {},
    "awsgluedq.transforms": {"EvaluateDataQuality": EvaluateDataQuality},
    **{name: {} for name in STUDIO_TRANSFORMS},
}


class GlueModules:
    """Python's finder and loader for them."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package="." not in name) if name in _MEMBERS else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(_MEMBERS[module.__name__], __all__=list(_MEMBERS[module.__name__]))
        if transform := STUDIO_TRANSFORMS.get(module.__name__):
            setattr(DynamicFrame, module.__name__, _as_method(transform))
            setattr(DataFrame, module.__name__, transform)


def _as_method(transform: Callable[..., DataFrame]) -> Callable[..., DynamicFrame]:
    def method(frame: DynamicFrame, *arguments: Any, **keywords: Any) -> DynamicFrame:
        return frame.derived(transform(frame.toDF(), *arguments, **keywords))

    return method


def install() -> None:
    sys.meta_path.insert(0, GlueModules())
