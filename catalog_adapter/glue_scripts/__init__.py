"""Runs Glue Studio's scripts on local Spark. It is written from Glue's documented behaviour."""

from typing import TYPE_CHECKING

from dqdl.common.imports import lazy_exports

if TYPE_CHECKING:
    from catalog_adapter.glue_scripts.runtime import enable as enable
    from catalog_adapter.glue_scripts.runtime import run_script as run_script
else:
    __getattr__, __dir__ = lazy_exports(__name__)
