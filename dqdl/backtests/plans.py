"""A ruleset planned for many batches: once, but for the rules that ask for something else in each."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, TypeVar

from dqdl.backtests.past import ReplayedHistory
from dqdl.evaluation import RunPlan, Settings, plan
from dqdl.rules.context import Context
from dqdl.syntax.tree import Ruleset
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.requests import Request

_Item = TypeVar("_Item")

# A rule that reads the clock asks for something else at each of these.
_TRIAL_TIMES = (datetime(2001, 2, 3, 4, 5, tzinfo=UTC), datetime(2006, 7, 8, 9, 10, tzinfo=UTC))


class BatchPlan:
    def __init__(self, ruleset: Ruleset, engine: Engine, settings: Settings) -> None:
        self._ruleset, self._engine, self._settings = ruleset, engine, settings
        self.requests: dict[Request[Any], None] = {}  # that every batch asks
        bare = replace(ruleset, rules=(), analyzers=())
        self._rules_vary = [self._varies(replace(bare, rules=(each,))) for each in ruleset.rules]
        self._analyzers_vary = [self._varies(replace(bare, analyzers=(each,))) for each in ruleset.analyzers]
        self._varying = self._subset(varying=True)
        with closing(ReplayedHistory(_TRIAL_TIMES[0])) as history:
            self._fixed = self._plan(self._subset(varying=False), history)

    def measured(self, engine: Engine, history: ReplayedHistory) -> RunPlan:
        """Return the whole ruleset's plan, with the answers that `engine` gives for the batch at the history's time."""
        fixed = self._fixed
        varying = self._plan(self._varying, history) if self._varying.rules or self._varying.analyzers else None
        for planned in filter(None, (fixed, varying)):
            context = planned.context
            context.engine, context.now, context.baseline = engine, history.now, history.baseline
            context.supply(engine.measure(context.requests))
        return fixed._replace(
            ruleset=self._ruleset,
            rules=_merged(self._rules_vary, fixed.rules, varying.rules if varying else ()),
            analyzers=_merged(self._analyzers_vary, fixed.analyzers, varying.analyzers if varying else ()),
        )

    def _varies(self, ruleset: Ruleset) -> bool:
        """Return whether the plan depends on the time or on the history, and note the requests that do not."""
        with closing(ReplayedHistory(_TRIAL_TIMES[0])) as history:
            first = self._plan(ruleset, history).context.requests
            history.now = _TRIAL_TIMES[1]
            second = self._plan(ruleset, history).context.requests
        self.requests |= dict.fromkeys(request for request in first if request in second)
        return history.was_read or list(first) != list(second)

    def _subset(self, *, varying: bool) -> Ruleset:
        def chosen(items: Sequence[_Item], flags: Sequence[bool]) -> tuple[_Item, ...]:
            return tuple(item for item, varies in zip(items, flags, strict=True) if varies is varying)

        rules, analyzers = self._ruleset.rules, self._ruleset.analyzers
        return replace(
            self._ruleset, rules=chosen(rules, self._rules_vary), analyzers=chosen(analyzers, self._analyzers_vary)
        )

    def _plan(self, ruleset: Ruleset, history: ReplayedHistory) -> RunPlan:
        context = Context(
            self._engine, history.now, history.baseline, fixed_forecast=self._settings.forecast == "fixed"
        )
        return plan(ruleset, context, self._settings)


def _merged(varies: Sequence[bool], fixed: Sequence[_Item], varying: Sequence[_Item]) -> list[_Item]:
    """Return the items of both kinds in the ruleset's order."""
    kinds = (iter(fixed), iter(varying))
    return [next(kinds[flag]) for flag in varies]
