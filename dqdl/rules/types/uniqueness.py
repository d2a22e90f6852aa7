"""Rules on values that repeat."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction

from dqdl.errors import RuleError
from dqdl.rules.base import (
    DATASET,
    Check,
    Dimension,
    Evidence,
    Finding,
    Metric,
    RowTest,
    RuleType,
    qualifier,
    subject_of,
)
from dqdl.rules.columns import RuleColumn
from dqdl.rules.compliance import describe, nothing_to_check
from dqdl.rules.context import Context
from dqdl.rules.measures import no_values
from dqdl.rules.signature import COLUMN, COLUMNS, COUNT, NOT_NEGATIVE, NUMERIC, SHARE, Signature
from dqdl.rules.wording import how_many, is_exactly, series, share_of, with_article
from dqdl.syntax.tree import Rule
from dqdl.vocabulary.expressions import Expr, Repeated, all_of, any_of
from dqdl.vocabulary.requests import Count, Frequencies, Repeats


def _frequencies(columns: Sequence[RuleColumn], scope: Expr) -> Frequencies:
    """Return the request for the keys of the rows that have a value in at least one of the columns."""
    keys = tuple(column.key() for column in columns)
    return Frequencies(keys, where=scope & ~all_of(column.is_null for column in columns))


class _RepeatShare(RuleType):
    """Every copy of a repeated key fails its row."""

    measures: str

    @abstractmethod
    def share(self, repeats: Repeats) -> Fraction: ...

    def plan(self, rule: Rule, context: Context) -> Check:
        columns, scope = [context.column(name) for name in rule.arguments], context.scope(rule)
        request = _frequencies(columns, scope)
        rows, frequencies = context.ask(Count(where=scope)), context.ask(request)

        def find() -> Finding:
            if not rows():
                return nothing_to_check(rule)
            repeats = frequencies()
            if not repeats.rows:
                raise RuleError("nothing to measure: every value is null")
            name = f"{subject_of([column.name for column in columns])}.{self.measures}"
            evidence = Evidence(rows(), repeats.rows - repeats.once, values=repeats.commonest)
            metric = Metric(name, self.share(repeats), qualifier(rule), SHARE)
            return Finding(metric, detail=describe(evidence, "repeated"), evidence=evidence)

        return Check(find, RowTest(~Repeated(request.keys, request.where), scope))


class Uniqueness(_RepeatShare):
    """The share of rows whose value occurs exactly once. Rows that are null in all the columns are left out."""

    name = "Uniqueness"
    signature = Signature((COLUMNS,), NUMERIC, bounds=SHARE, where=True, row_outcomes=True)
    example = 'Uniqueness "placed" > 0.99'
    measures = "Uniqueness"
    dimension = Dimension.UNIQUENESS
    measure_name = "uniqueness"

    def sentence(self, rule: Rule) -> str:
        if rule.condition is None or is_exactly(rule.condition, 1):
            return f"No two rows have the same {series(rule.arguments)}"
        key = f"{with_article(series(rule.arguments))} that no other row has"
        return share_of(rule.condition, "row", f"has {key}", f"have {key}")

    def share(self, repeats: Repeats) -> Fraction:
        return Fraction(repeats.once, repeats.rows)


class IsUnique(Uniqueness):
    """No value, or combination of values, repeats. Rows that are null in all the columns are left out."""

    name = "IsUnique"
    signature = Signature((COLUMNS,), where=True, row_outcomes=True)
    example = 'IsUnique "customer_id" "placed"'


class IsPrimaryKey(IsUnique):
    """No value, or combination of values, repeats, and none of the columns has a null."""

    name = "IsPrimaryKey"
    example = 'IsPrimaryKey "order_id"'

    def sentence(self, rule: Rule) -> str:
        return f"Every row has its own {series(rule.arguments)}"

    def plan(self, rule: Rule, context: Context) -> Check:
        columns, scope = [context.column(name) for name in rule.arguments], context.scope(rule)
        unique = super().plan(rule, context)
        request = _frequencies(columns, scope)
        has_null = any_of(column.is_null for column in columns)
        test = RowTest(~has_null & ~Repeated(request.keys, request.where), scope)
        rows, nulls = context.ask(Count(where=scope)), context.ask(Count(where=scope & has_null))
        # A key that is null only in part can also repeat, and its rows must not count twice.
        whole_keys = context.ask(Frequencies(request.keys, where=scope & ~has_null))

        def find() -> Finding:
            finding = Finding() if 0 < rows() == nulls() else unique.find()
            others = finding.others
            if rows() and len(columns) == 1:
                complete = 1 - Fraction(nulls(), rows())
                others = [Metric(f"Column.{columns[0].name}.Completeness", complete, qualifier(rule), SHARE)]
            if not nulls():
                return finding._replace(others=others)
            keys = whole_keys()
            evidence = Evidence(rows(), rows() - keys.once, nulls(), keys.commonest)
            detail = describe(evidence, "repeated or null")
            return Finding(finding.judged, others, detail, fault=True, evidence=evidence)

        return Check(find, test)


class UniqueValueRatio(_RepeatShare):
    """Values that occur once, as a share of the distinct values. Nulls are left out."""

    name = "UniqueValueRatio"
    signature = Signature((COLUMN,), NUMERIC, bounds=SHARE, where=True, row_outcomes=True)
    example = 'UniqueValueRatio "customer_id" < 0.5'
    measures = "UniqueValueRatio"
    dimension = Dimension.UNIQUENESS
    measure_name = "share of one-off values"

    def sentence(self, rule: Rule) -> str:
        return share_of(rule.condition, f"distinct {rule.arguments[0]} value", "occurs only once", "occur only once")

    def share(self, repeats: Repeats) -> Fraction:
        return Fraction(repeats.once, repeats.distinct)


class DuplicateRowCount(RuleType):
    """The rows that have a duplicate, every copy counted, in the given columns or else in all."""

    name = "DuplicateRowCount"
    signature = Signature(
        (COLUMNS._replace(optional=True),), NUMERIC, bounds=COUNT, where=True, row_outcomes=True, in_glue=False
    )
    example = "DuplicateRowCount = 0"
    dimension = Dimension.UNIQUENESS

    def sentence(self, rule: Rule) -> str:
        same = f"the same {series(rule.arguments)} as another" if rule.arguments else "an exact copy"
        return f"The table has {how_many(rule.condition, 'row')} with {same}"

    def plan(self, rule: Rule, context: Context) -> Check:
        columns = [context.column(name) for name in rule.arguments] or context.columns()
        if not columns:
            raise RuleError("the table has no columns")
        subject = f"Multicolumn.{','.join(column.name for column in columns)}" if rule.arguments else DATASET
        keys, scope = tuple(column.key() for column in columns), context.scope(rule)
        frequencies = context.ask(Frequencies(keys, where=scope))

        def find() -> Finding:
            repeats = frequencies()
            evidence = Evidence(repeats.rows, repeats.rows - repeats.once, values=repeats.commonest)
            detail = describe(evidence, "repeated") if evidence.checked else ""
            return Finding(self.metric(rule, subject, evidence.failed), detail=detail, evidence=evidence)

        return Check(find, RowTest(~Repeated(keys, scope), scope))


class DistinctValuesCount(RuleType):
    """The exact number of distinct values. Null counts as one."""

    name = "DistinctValuesCount"
    signature = Signature((COLUMN,), NUMERIC, bounds=COUNT, where=True)
    example = 'DistinctValuesCount "status" <= 5'
    dimension = Dimension.UNIQUENESS
    measure_name = "number of different values"

    def sentence(self, rule: Rule) -> str:
        return f"The column {rule.arguments[0]} has {how_many(rule.condition, 'different value')}"

    def plan(self, rule: Rule, context: Context) -> Check:
        column, scope = context.column(rule.arguments[0]), context.scope(rule)
        rows, frequencies = context.ask(Count(where=scope)), context.ask(_frequencies([column], scope))

        def find() -> Finding:
            has_null = rows() > frequencies().rows
            metric = self.metric(rule, f"Column.{column.name}", frequencies().distinct + has_null)
            return Finding(metric, detail="null counts as one value" if has_null else "")

        return Check(find)


class Entropy(RuleType):
    """Shannon entropy of the values, by the natural logarithm. Nulls are left out."""

    name = "Entropy"
    signature = Signature((COLUMN,), NUMERIC, bounds=NOT_NEGATIVE, where=True)
    example = 'Entropy "status" > 0.5'
    measure_name = "variety (entropy)"

    def plan(self, rule: Rule, context: Context) -> Check:
        column = context.column(rule.arguments[0])
        frequencies = context.ask(_frequencies([column], context.scope(rule)))

        def find() -> Finding:
            if not frequencies().rows:
                raise no_values()
            return Finding(self.metric(rule, f"Column.{column.name}", frequencies().entropy))

        return Check(find)
