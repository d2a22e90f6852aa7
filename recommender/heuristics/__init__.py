"""Each heuristic reads a `Brief` and offers candidates, or says why it cannot. None of them touches the data."""

from collections.abc import Callable, Iterator

from recommender.candidates import Brief, Candidate
from recommender.heuristics import (
    completeness,
    data_types,
    distribution,
    freshness,
    keys,
    lengths,
    meaning,
    mix,
    order,
    patterns,
    placeholders,
    ranges,
    references,
    relations,
    segments,
    shape,
    value_sets,
)
from recommender.records import DataFinding

# In the order that a column's rules take in the file.
HEURISTICS: tuple[Callable[[Brief], Iterator[Candidate | DataFinding]], ...] = (
    shape.candidates,
    keys.candidates,
    completeness.candidates,
    data_types.candidates,
    meaning.candidates,
    value_sets.candidates,
    patterns.candidates,
    lengths.candidates,
    placeholders.candidates,
    ranges.candidates,
    mix.candidates,
    distribution.candidates,
    order.candidates,
    relations.candidates,
    segments.candidates,
    references.candidates,
    freshness.candidates,
)
