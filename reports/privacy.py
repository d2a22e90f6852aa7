"""A profile without the names of a header that may be a row of data."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from dqdl.sources.doubtful_headers import Masks, header_masks, mask

if TYPE_CHECKING:
    from recommender.records import Profile


def profile_masks(profile: Profile) -> Masks:
    return header_masks([column.name for column in profile.columns], profile.notes)


def with_masked_names(profile: Profile) -> Profile:
    if not (masks := profile_masks(profile)):
        return profile
    return replace(
        profile,
        columns=tuple(replace(column, name=masks[column.name]) for column in profile.columns),
        findings=tuple(
            replace(
                each, columns=tuple(masks.get(name, name) for name in each.columns), message=mask(each.message, masks)
            )
            for each in profile.findings
        ),
        notes=tuple(str(mask(note, masks)) for note in profile.notes),
    )
