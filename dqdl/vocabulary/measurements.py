"""Takes the wrappers off a request for an engine, and gives what it found the form that they ask for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import field
from typing import Any, NamedTuple

from dqdl.common.immutables import frozen
from dqdl.errors import RuleError
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.requests import Request, Wrapper
from dqdl.vocabulary.segments import BySegment, Segment, Segmented, as_segment, within_segments
from dqdl.vocabulary.states import State, StateOf, from_stored, to_stored


class Measurement(NamedTuple):
    """A bare request, the keys of all its segmentations from the outermost in, and whether its state is wanted."""

    request: Request[Any]
    by: tuple[Expr, ...] = ()
    as_state: bool = False

    @staticmethod
    def of(asked: Request[Any]) -> Measurement:
        """Raise RuleError if the wrappers ask for what the request cannot give."""
        if not isinstance(asked, Wrapper):
            return Measurement(asked)
        request, by, as_state = Measurement.of(asked.request)
        if isinstance(request, rq.QueryRows | rq.Remember):
            raise RuleError("this is computed on the whole table, and cannot be computed for a part of it")
        if isinstance(asked, BySegment):
            return Measurement(within_segments(request, asked.by), (*asked.by, *by), as_state)
        return Measurement(request, by, as_state=True)

    def result(self, state: State) -> object:
        return state if self.as_state else state.answer(self.request)


@frozen
class SegmentStates(State):
    """The state of a `BySegment`: that of its bare request in each segment."""

    empty: State
    states: Mapping[Segment, State] = field(default_factory=dict)

    @property
    def holds_rows(self) -> bool:  # type: ignore[override]
        return self.empty.holds_rows

    def merge(self, later: SegmentStates) -> SegmentStates:
        merged = {each: self.states.get(each, self.empty).merge(state) for each, state in later.states.items()}
        return SegmentStates(self.empty, {**self.states, **merged})

    def answer(self, request: BySegment) -> object:
        result = Measurement.of(request).result
        return shaped(request, {each: result(state) for each, state in self.states.items()}, result(self.empty))

    def to_json(self) -> Any:
        return [[to_stored(segment), state.to_json()] for segment, state in self.states.items()]

    def from_json(self, stored: Any) -> SegmentStates:
        states = {as_segment(from_stored(segment)): self.empty.from_json(state) for segment, state in stored}
        return SegmentStates(self.empty, states)


def shaped(asked: Request[Any], found: Mapping[Segment, Any], empty: Any) -> object:
    """Return the answer, given the measurement's result in each segment and over no rows. No keys make segment ()."""
    if isinstance(asked, StateOf) and isinstance(asked.request, BySegment):
        return SegmentStates(empty, found)
    if not isinstance(asked, BySegment):
        return found.get((), empty)
    if not Measurement.of(asked.request).by:
        return Segmented(found, empty)
    outer: defaultdict[Segment, dict[Segment, object]] = defaultdict(dict)
    for segment, result in found.items():
        outer[segment[: len(asked.by)]][segment[len(asked.by) :]] = result
    inner = {segment: shaped(asked.request, results, empty) for segment, results in outer.items()}
    return Segmented(inner, shaped(asked.request, {}, empty))
