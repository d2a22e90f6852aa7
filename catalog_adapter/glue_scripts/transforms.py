"""Glue's transform classes. Each is a method of a frame under another name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from catalog_adapter.glue_scripts.frames import DynamicFrame, DynamicFrameCollection


class Transform:
    def __init__(self, apply: Callable[..., DynamicFrame]) -> None:
        self.apply = apply

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """A script may make an instance first, and call that."""
        return self.apply(*arguments, **keywords) if arguments or keywords else self


def _method(name: str) -> Transform:
    return Transform(lambda frame, *arguments, **keywords: getattr(frame, name)(*arguments, **keywords))


def _rename(frame: DynamicFrame, old_name: str, new_name: str, *_: Any, **__: Any) -> DynamicFrame:
    return frame.rename_field(old_name, new_name)


def _join(
    frame1: DynamicFrame, frame2: DynamicFrame, keys1: Sequence[str], keys2: Sequence[str], *_: Any, **__: Any
) -> DynamicFrame:
    return frame1.join(keys1, keys2, frame2)


def _select(dfc: DynamicFrameCollection, key: str, transformation_ctx: str = "") -> DynamicFrame:
    return dfc[key]


TRANSFORMS = {
    "ApplyMapping": _method("apply_mapping"),
    "DropFields": _method("drop_fields"),
    "DropNullFields": _method("drop_null_fields"),
    "Filter": _method("filter"),
    "Join": Transform(_join),
    "Map": _method("map"),
    "RenameField": Transform(_rename),
    "ResolveChoice": _method("resolveChoice"),
    "SelectFields": _method("select_fields"),
    "SelectFromCollection": Transform(_select),
}
