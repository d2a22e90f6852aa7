"""Builds nodes from the grammar's rules and sections."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from lark import Token, v_args
from lark.tree import Meta

from dqdl.diagnostics import Span
from dqdl.syntax import tree
from dqdl.syntax.grammar import span_of
from dqdl.syntax.limits import MAX_DEPTH
from dqdl.syntax.operands import ConditionBuilder, inside, span
from dqdl.syntax.strings import DATE, TIME, quote_value, read_plain
from dqdl.syntax.tree import Composite, Rule

Item = Rule | Composite

_SECTION_ORDER = ("metadata", "data_sources", "constants", "default_labels", "rules", "analyzers")


class Clause(NamedTuple):
    """A rule's clause or a ruleset's section, with the name of the field that it fills."""

    field: str
    value: Any
    span: Span


@v_args(meta=True, inline=True)
class Builder(ConditionBuilder):
    def ruleset(self, _: Meta, *sections: Clause) -> tree.Ruleset:
        fields: dict[str, Any] = {}
        furthest = 0
        for section in sections:
            rank = _SECTION_ORDER.index(section.field)
            name = self.source[section.span]
            if section.field in fields and section.field != "constants":
                self._refuse(section.span, f"there is already a {name} section", "merge the two")
            elif rank < furthest:
                order = "Metadata, DataSources, constants, DefaultLabels, Rules, Analyzers"
                self._refuse(section.span, f"{name} comes too late", f"the order is {order}")
            furthest = max(furthest, rank)
            fields.setdefault(section.field, []).extend(section.value)
        whole = Span(sections[0].span.start, sections[-1].span.end) if sections else None
        return tree.Ruleset(**{field: tuple(nodes) for field, nodes in fields.items()}, name=None, span=whole)

    def settings(self, _: Meta, name: Token, *entries: tree.Node) -> Clause:
        return Clause(name.type.lower(), entries, span_of(name))

    default_labels = rules = settings

    def analyzers(self, _: Meta, name: Token, *items: Item) -> Clause:
        for item in items:
            if isinstance(item, Composite):
                self._refuse(item.span, "analyzers cannot be combined", "separate them with commas")
        return Clause("analyzers", tuple(item for item in items if isinstance(item, Rule)), span_of(name))

    def setting(self, meta: Meta, key: Token, value: Token | tuple[str, ...]) -> tree.Setting:
        return tree.Setting(_plain(key), _plain(value) if isinstance(value, Token) else value, span=span(meta))

    def strings(self, _: Meta, *strings: Token) -> tuple[str, ...]:
        return tuple(map(_plain, strings))

    def constant(self, meta: Meta, name: Token, value: Token | tuple[str | tree.Keyword, ...]) -> Clause:
        place = span_of(name)
        if name[0] in "_.":
            self._refuse(place, f'the name of a constant cannot start with "{name[0]}"')
        if name in self.constants:
            self._refuse(place, f"the constant {name} is defined twice")
        written = self._held(value) if isinstance(value, Token) else value
        self.constants[name.value] = tree.Constant(name.value, written, span(meta).end, span=place)
        return Clause("constants", (self.constants[name],), place)

    def constant_list(self, _: Meta, *items: Token | tree.Keyword) -> tuple[str | tree.Keyword, ...]:
        return tuple(self._held(item) if isinstance(item, Token) else item for item in items)

    def _held(self, string: Token) -> str:
        written = inside(string)
        if DATE.fullmatch(written) or TIME.fullmatch(written):
            help = f"put it in the rule; to mean text, write {quote_value(written)}"
            self._refuse(span_of(string), "a constant cannot hold a date or a time", help)
        return written

    def item(self, meta: Meta, item: Item) -> Item:
        if _depth(item) > MAX_DEPTH:
            help = "each composite, call and arithmetic operator inside another is a level"
            self._refuse(span(meta), f"this rule is nested too deeply; the limit is {MAX_DEPTH} levels", help)
            return Rule("", span=span(meta))
        return item

    def any_of(self, meta: Meta, *operands: Item) -> Composite:
        return Composite("or", operands, span=span(meta))

    def all_of(self, meta: Meta, *operands: Item) -> Composite:
        return Composite("and", operands, span=span(meta))

    def group(self, _: Meta, inner: Item, labels: Clause | None) -> Item:
        return replace(inner, labels=inner.labels + labels.value) if labels else inner

    def rule(
        self,
        meta: Meta,
        type: Token,
        parameters: tuple[tree.Parameter, ...],
        condition: tree.Condition | None,
        *clauses: Clause,
    ) -> Rule:
        fields: dict[str, Any] = {}
        for clause in clauses:
            if clause.field == "tags":
                fields.setdefault("tags", []).append(clause.value)
                continue
            if clause.field in fields:
                help = "join the two filters with AND" if clause.field == "where" else None
                self._refuse(clause.span, f'a rule takes "{clause.field}" only once', help)
            elif clause.field == "where" and fields:
                self._refuse(clause.span, '"where" comes too late', 'put it before "labels" and "with"')
            fields[clause.field] = clause.value
        fields["tags"] = tuple(fields.get("tags", ()))
        return Rule(type.value, parameters, condition, **fields, span=span(meta))

    def parameters(self, _: Meta, *parameters: tree.Parameter) -> tuple[tree.Parameter, ...]:
        return parameters

    def parameter(self, meta: Meta, token: Token) -> tree.Parameter:
        if token.type == "STRING":
            return tree.Parameter(_plain(token), span=span(meta))
        if token.type == "CONSTANT":
            return tree.Parameter(read_plain(str(self._constant(token))), token[1:], span=span(meta))
        return tree.Parameter(token.value, quoted=False, span=span(meta))

    def where(self, meta: Meta, sql: Token) -> Clause:
        return Clause("where", tree.Text(_plain(sql), span=span_of(sql)), span(meta))

    def labels(self, meta: Meta, *labels: tree.Label) -> Clause:
        return Clause("labels", labels, span(meta))

    def label(self, meta: Meta, key: Token, value: Token) -> tree.Label:
        return tree.Label(_plain(key), _plain(value), span=span(meta))

    def threshold(self, meta: Meta, _: Token, condition: tree.Condition) -> Clause:
        return Clause("threshold", condition, span(meta))

    def tag(self, meta: Meta, name: Token, written: Token | tree.Number | tuple[str, ...]) -> Clause:
        value: str | Decimal | tuple[str, ...]
        if not isinstance(written, Token):
            value = written.value if isinstance(written, tree.Number) else written
        elif written.type == "STRING":
            value = _plain(written)
        else:
            value = written.value
            if written not in ("true", "false"):
                self._refuse(span_of(written), "text needs double quotes", f'write "{written}"')
        return Clause("tags", tree.Tag(name.value, value, span=Span(span_of(name).start, meta.end_pos)), span(meta))


def _plain(string: Token) -> str:
    return read_plain(inside(string))


def _depth(item: Item) -> int:
    depth = -3  # the rule, its condition and a literal are not nesting
    level: list[tree.Node] = [item]
    while level:
        depth += 1
        level = [child for node in level for child in tree.children(node)]
    return depth
