"""Lays a graph out from left to right, for the pages of jobs and workflows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

BOX = _WIDTH, _HEIGHT = 168, 68
_ACROSS, _DOWN = 212, 92  # from one box to the next


class Drawing(NamedTuple):
    places: Mapping[str, tuple[int, int]]
    paths: list[str]  # an SVG path for each input of each node, in their order
    size: tuple[int, int]


def draw(inputs: Mapping[str, Sequence[str]]) -> Drawing:
    """`inputs` has each node after those that lead to it."""
    places, lines = _laid_out(inputs)
    corners = list(places.values()) or [(0, 0)]
    size = (max(x for x, _ in corners) + _WIDTH, max(y for _, y in corners) + _HEIGHT)
    return Drawing(places, list(map(_path, lines)), size)


def _laid_out(inputs: Mapping[str, Sequence[str]]) -> tuple[dict[str, tuple[int, int]], list[list[tuple[int, int]]]]:
    """Each node stands right of its inputs. An edge gets a free place in each column that it crosses."""
    places: dict[str, tuple[int, int]] = {}
    lines, taken = [], defaultdict[int, set[int]](set)

    def claim(x: int, near: int) -> tuple[int, int]:
        while near in taken[x]:
            near += _DOWN
        taken[x].add(near)
        return x, near

    for node, names in inputs.items():
        starts = [places[name] for name in names]
        x = max((x + _ACROSS for x, _ in starts), default=0)
        places[node] = claim(x, min((y for _, y in starts), default=0))
        for start in starts:
            crossed = [claim(between, start[1]) for between in range(start[0] + _ACROSS, x, _ACROSS)]
            lines.append([start, *crossed, places[node]])
            places |= {f"{node} {place}": place for place in crossed}  # so that the drawing is tall enough
    return places, lines


def _path(line: Sequence[tuple[int, int]]) -> str:
    """From the right side of each place to the left side of the next, and then an arrowhead."""
    curves = []
    for (x, y), (end_x, end_y) in pairwise((x, y + _HEIGHT // 2) for x, y in line):
        middle = (x + _WIDTH + end_x) // 2
        curves.append(f"{x + _WIDTH} {y}C{middle} {y} {middle} {end_y} {end_x} {end_y}")
    return f"M{'L'.join(curves)}m-6 -4l6 4l-6 4"
