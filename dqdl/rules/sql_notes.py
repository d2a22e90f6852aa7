"""What the rules' SQL passed over, by the probes that its analysis proposes. Most SQL has none, and costs no scan."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, cast

from dqdl.common.numbers import counted
from dqdl.errors import RuleError
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.expressions import InQuery, SqlCondition
from dqdl.vocabulary.probes import Counting, SqlProbe, SqlRole
from dqdl.vocabulary.requests import QueryRows, Request

_Sql = tuple[str, SqlRole]
_Counts = dict[Counting | None, int | None]  # None for one that could not be had


class SqlNotes:
    """It serves one plan, whose answers a back-test supplies anew for each batch."""

    def __init__(self) -> None:
        self._seen = 0  # of the plan's requests
        self._cells: dict[_Sql, list[list[object]]] = {}  # of the requests that hold each statement
        self._probes: dict[_Sql, Sequence[SqlProbe]] = {}
        self._notes: dict[str, list[str]] = {}

    def on(self, texts: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(note for text in texts for note in self._notes.get(text, ())))

    def review(self, engine: Engine, answers: Mapping[Request[Any], list[object]]) -> None:
        """Probe the SQL that has run."""
        for request, cell in islice(answers.items(), self._seen, None):
            for sql in _sql_in(request):
                self._cells.setdefault(sql, []).append(cell)
        self._seen, self._notes = len(answers), {}
        sound = [sql for sql, cells in self._cells.items() if not all(isinstance(cell[0], RuleError) for cell in cells)]
        self._probes |= {sql: engine.probes(*sql) for sql in sound if sql not in self._probes}
        probes = [(sql, probe) for sql in sound for probe in self._probes[sql]]
        counts = _measured(engine, (probe.only_if or probe.count for _, probe in probes))
        probes = [(sql, probe) for sql, probe in probes if counts.get(probe.only_if) != 0]
        counts |= _measured(engine, (probe.count for _, probe in probes if probe.count not in counts))
        for sql, probe in probes:
            if (count := counts.get(probe.count)) == 0:
                continue
            amount = f"any {probe.noun}" if count is None else counted(count, probe.noun)
            self._notes.setdefault(sql[0], []).append(probe.note.replace("{}", amount, 1))


def _sql_in(request: Request[Any]) -> Iterator[_Sql]:
    if isinstance(query := request.bare, QueryRows):
        yield query.text, "number"
    for part in request.subexpressions():
        if isinstance(part, SqlCondition | InQuery):
            yield part.text, "rows" if isinstance(part, InQuery) else "condition"


def _measured(engine: Engine, wanted: Iterable[Counting | None]) -> _Counts:
    requests = list(dict.fromkeys(filter(None, wanted)))
    answers = engine.measure(requests) if requests else {}
    return {request: _number(answers[request]) for request in requests}


def _number(answer: object) -> int | None:
    if isinstance(answer, RuleError):
        return None
    return answer if isinstance(answer, int) else int(cast("Any", answer)[0][0] or 0)
