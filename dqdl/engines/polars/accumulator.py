"""How a request is answered in a scan: batch by batch, in little memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.engines.polars.batch import ScanBatch
from dqdl.vocabulary.expressions import Expr
from dqdl.vocabulary.measurements import Measurement
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.states import State


class Accumulator(ABC):
    inputs: tuple[Expr, ...] = ()
    is_full = False  # it needs no more rows

    def take(self, batch: ScanBatch, where: Expr) -> None:
        self.add(batch.count(where), *batch.values(self.inputs, where))

    @abstractmethod
    def add(self, rows: int, *values: pl.Series) -> None:
        """Take the `inputs` of a batch's rows in scope, of which there is at least one."""

    def needs_another_pass(self) -> bool:
        """Return whether the scan must be made again. This is asked at the end of each pass that it took part in."""
        return False

    @abstractmethod
    def answer(self) -> object: ...


@frozen
class Accumulate(Request[object]):
    """Puts a caller's accumulator of these values into the scan. If the scan fails, `start` is called again."""

    values: tuple[Expr, ...]
    start: Callable[[], Accumulator]


class StateAccumulator(Accumulator):
    """An accumulator whose answer is that of its state, or the state itself."""

    def __init__(self, measurement: Measurement) -> None:
        self.measurement, self.inputs = measurement, measurement.request.inputs

    @abstractmethod
    def state(self) -> State: ...

    def answer(self) -> object:
        return self.measurement.result(self.state())
