"""How recommended rules were drawn, which a comment in their text keeps, so that it lasts wherever they are stored."""

from __future__ import annotations

import re
from typing import Any, Literal

import msgspec

from catalog_adapter.catalog.locator import Location
from dqdl.common.options import Argument
from dqdl.errors import UsageError

_MARK = "# drawn with: "
_LINE = re.compile(rf"^{_MARK}(.*?)\r?$\n?", re.MULTILINE)


class Reference(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    data: str
    options: dict[str, Any] = {}


class Basis(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    batch_by: str | None = None
    period: Literal["day", "week", "month"] | None = None  # none if a batch is one value of the column
    references: dict[str, Reference] = {}

    @classmethod
    def of(cls, text: str) -> Basis:
        try:
            return msgspec.json.decode(line[1], type=cls) if (line := _LINE.search(text)) else cls()
        except msgspec.DecodeError as error:
            raise UsageError(f'cannot read the line that starts "{_MARK.strip()}" in the rules: {error}') from None

    def heading(self, text: str) -> str:
        """Return a ruleset's text with this as its basis."""
        if self == Basis.of(text):
            return text
        line = msgspec.json.format(msgspec.json.encode(self), indent=0).decode()
        return f"{_MARK}{line}\n" * (self != Basis()) + _LINE.sub("", text)

    @property
    def locations(self) -> dict[str, Location]:
        return {alias: Location(each.data, each.options) for alias, each in self.references.items()}

    @property
    def batch_key(self) -> str | None:
        """The SQL expression that is equal for the rows of one batch."""
        if self.batch_by is None:
            return None
        key = f"`{self.batch_by.replace('`', '``')}`"
        return {None: key, "day": f"to_date({key})"}.get(self.period, f"trunc(to_date({key}), '{self.period}')")

    @property
    def latest_batch(self) -> str | None:
        """The condition that the rows of the table's latest batch meet. So do those of no batch, lest they escape."""
        key = self.batch_key
        return key and f"{key} = (select max({key}) from primary) or {key} is null"

    def earlier_batch(self, back: int) -> str:
        """Return the condition that the rows of the batch so many before the latest meet."""
        key = self.batch_key
        keys = f"select distinct {key} as batch from primary"
        return f"{key} = (select batch from ({keys}) where batch is not null order by batch desc limit 1 offset {back})"

    def note(self, checked: int = 1, back: int = 0) -> str:
        """Return which of so many batches that were `checked` a result is of."""
        which = f"only the latest were checked, with any that have none; {Argument('batch_by')} checks every batch"
        if checked > 1:
            shown = f"the one {back} before the latest, the first that failed" if back else "the latest"
            which = f"each of the {checked} batches with new rows was judged; this is {shown}"
        return f'the saved rules are for the rows of one {self.period or "value"} of "{self.batch_by}", so {which}'
