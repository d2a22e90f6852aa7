"""What a run found, and the gates built on it."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import polars as pl

from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted
from dqdl.errors import DataQualityError, UsageError
from dqdl.results import pandas_rows
from dqdl.results.findings import RunFindings
from dqdl.results.glue_result import to_glue
from dqdl.sources.databases.sessions import one_snapshot
from dqdl.sources.snapshots import Snapshot
from dqdl.storage.scratch import Scratch
from dqdl.verdicts.rule_results import Outcome, RuleResult
from dqdl.vocabulary.engine import Engine, Mark
from dqdl.vocabulary.expressions import TRUE, View, any_of

if TYPE_CHECKING:
    from dqdl.explanations.records import Explanation

_RULES_IN_AN_ERROR = 10


class LiveData(NamedTuple):
    """What it takes to read a run's rows again."""

    engine: Engine
    snapshot: Snapshot
    scratch: Scratch
    measurer: Engine  # that answered the rules, perhaps from stored states
    table: object = None  # the primary one, as it was read
    frame: Any = None  # the pandas frame that was given, if all its rows were checked

    def hand_out(self, rows: object) -> object:
        """Return a lazy frame that can outlive the result, with the scratch files that it reads."""
        rows, scratch = self.snapshot.guarded(rows), self.scratch
        if not isinstance(rows, pl.LazyFrame):
            scratch.keep()
        elif scratch.has_files:
            empty = pl.DataFrame(schema=rows.collect_schema())
            return pl.concat([pl.defer(partial(_holding, empty, scratch), schema=empty.schema), rows])
        return rows


def _holding(rows: pl.DataFrame, _scratch: Scratch) -> pl.DataFrame:
    return rows


@frozen(eq=False)
class Result(RunFindings):
    """The verdicts and metrics of a run. Unless it is `detached`, it can read the checked rows again."""

    explanations: Sequence[Explanation] | None = field(default=None, repr=False)  # once a command or job has asked
    live: LiveData | None = field(default=None, repr=False)

    def detached(self) -> Result:
        """Return the verdicts and metrics alone. They can be kept or pickled, and hold no table or scratch file."""
        return replace(self, live=None)

    @property
    def engine(self) -> Engine:
        """The engine on which the checked rows can be read again."""
        return self._live.engine

    @property
    def snapshot(self) -> Snapshot:
        """The state of the files when they were checked."""
        return self._live.snapshot

    @property
    def _live(self) -> LiveData:
        if self.live is None:
            raise UsageError("this result is detached from its data, so it has no rows; check the data again")
        return self.live

    def __bool__(self) -> bool:
        """Return `passed`, so that `assert result` cannot pass on bad data."""
        return self.passed

    def __repr__(self) -> str:
        """It names the rules that keep the data from passing, since this is what pytest shows of `assert result`."""
        blocking = self.blocking
        told = "".join(f"; {each.outcome} {each.description}: {each.message}" for each in blocking[:_RULES_IN_AN_ERROR])
        more = f"; and {len(blocking) - _RULES_IN_AN_ERROR:,} more" * (len(blocking) > _RULES_IN_AN_ERROR)
        return f"<Result: {self.summary} ({counted(self.row_count, 'row')}){told}{more}>"

    def _repr_html_(self) -> str:
        from dqdl.results.notebook import outcome_table

        return outcome_table(self)

    def to_dict(self, *, values: bool = False) -> dict[str, Any]:
        """Return the result in the shape of Glue's GetDataQualityResult. It holds data values only if `values`."""
        return to_glue(self, self.live.measurer if self.live else None, values=values)

    def explain(self, against: object = None) -> list[Explanation]:
        """Return an explanation for each rule that failed, in order: the segments in which its failures gather.

        The data is read again, so it raises SourceError if a file has changed.

        Args:
            against: Earlier data, in any form that `evaluate` takes. A failed RowCount, Sum, Mean or Completeness is
                then traced to the segments that moved it.
        """
        return self.explain_against([] if against is None else [against])

    def explain_against(self, earlier: Sequence[object]) -> list[Explanation]:
        """As `explain`, but compare with the mean of several earlier tables."""
        if not self.count(Outcome.FAIL):
            return []
        from dqdl.explanations.explainer import CheckedRun, explain

        self.snapshot.require_unchanged()
        with self._live.scratch.in_use(), one_snapshot():
            return explain(
                CheckedRun(self.rules, self.engine, self.row_count, self.now, self.sources[0].notes), earlier
            )

    def rows(self, *, as_pandas: bool = False) -> Any:
        """Return the input, in order, with Glue's four outcome columns, as a LazyFrame or a Spark DataFrame.

        The data is read again. Like `write_rows` and `split`, it raises SourceError if a file has changed.
        With `as_pandas` it is a pandas frame, which keeps the index and types of one that was checked.
        """
        rows = self._live.hand_out(self.engine.rows(TRUE, self._marks))
        if not as_pandas:
            return rows
        if self._live.frame is None or not isinstance(rows, pl.LazyFrame):
            return pandas_rows.converted(rows)
        return pandas_rows.with_outcomes(self._live.frame, pandas_rows.outcomes(rows))

    def places_of(self, numbers: Collection[int]) -> Mapping[int, str]:
        """Return the file and line of these rows, counted from 1, as far as they are known."""
        from dqdl.results.row_places import row_places

        with self._live.scratch.in_use():
            return row_places(self._live.table, self.row_count, numbers)

    def write_rows(self, path: str | os.PathLike[str]) -> None:
        """Stream `rows()` to a .parquet, .csv or .jsonl file, which appears whole or not at all."""
        self.snapshot.require_unchanged()
        self.engine.write_rows(Path(path), self._marks)

    def raise_if_failed(self) -> None:
        """Raise DataQualityError unless the data `passed`."""
        self._refuse(self.blocking)

    def split(self, *, as_pandas: bool = False) -> tuple[Any, Any]:
        """Return the rows to load, and the rows to quarantine with their outcome columns.

        A row is quarantined if it fails a rule that failed and is labelled `"on_fail"="quarantine"`. Raises
        DataQualityError if any other rule did not pass, warnings aside, or if such a rule has no row to blame.
        `as_pandas` is as for `rows`.
        """
        self.snapshot.require_unchanged()
        kept, rejected = map(self._live.hand_out, self._split(View.VALUE))
        if not as_pandas:
            return kept, rejected
        if (frame := self._live.frame) is None or not isinstance(rejected, pl.LazyFrame):
            return pandas_rows.converted(kept), pandas_rows.converted(rejected)
        marked = self.engine.rows(TRUE, [Mark("", ~any_of(rule.blamed for rule in self.blocking))])
        found = pandas_rows.outcomes(cast("pl.LazyFrame", marked))
        is_kept = (pandas_rows.with_outcomes(frame, found)[found.columns[-1]] == "Passed").to_numpy()
        return frame[is_kept], pandas_rows.with_outcomes(frame[~is_kept], pandas_rows.outcomes(rejected))

    def split_stored(self) -> tuple[Any, Any]:
        """As `split`, but the rows to load have a text file's own characters in place of their values.

        It is for a job, which watches its files by itself.
        """
        return self._split(View.WRITTEN)

    def _split(self, view: View) -> tuple[Any, Any]:
        blocking = self.blocking
        self._refuse([rule for rule in blocking if not rule.blames_rows])
        rejected = any_of(rule.blamed for rule in blocking)
        return self.engine.rows(~rejected, None, view), self.engine.rows(rejected, self._marks)

    @property
    def _marks(self) -> list[Mark]:
        return [Mark(rule.description, rule.mark) for rule in self.rules]

    def _refuse(self, rules: Sequence[RuleResult]) -> None:
        if rules:
            lines = [f"  {rule.outcome} {rule.description}: {rule.message}" for rule in rules[:_RULES_IN_AN_ERROR]]
            lines += [f"  and {len(rules) - len(lines):,} more"] if len(rules) > len(lines) else []
            reasons = "\n".join([self.summary, *lines])
            raise DataQualityError(f"the data did not pass: {reasons}", self, reasons)
