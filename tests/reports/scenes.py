"""Results that the report tests share."""

import csv
import io
from base64 import b64decode
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser

import polars as pl

import dqdl
from dqdl.syntax.strings import quote_plain, quote_value
from tests.helpers import run

START = datetime(2025, 3, 3, 6, tzinfo=UTC)
WARN = 'labels=["on_fail"="warn"]'
HOSTILE = (
    '</script></style></title><img src=//127.0.0.1:9/x onerror="window.hit=1"><script>window.hit=1</script>'
    "' onfocus='window.hit=1' {{7*7}} ]]> `a` | @team \x1b\x00\u202e"
)
SHORT_HOSTILE = "\"'><img src=x onerror=hit=1>"  # short enough never to be cut

ORDERS = {
    "id": [1, 2, 3, 4],
    "status": ["new", "lost", "lost", None],
    "total": [5, 7, -4242, 9],
    "note": ["=HYPERLINK(1)", "=cmd|x", "plain", "@SUM(A1)"],
}
ORDER_RULES = (
    'IsUnique "id" labels=["team"="core"]',
    f'ColumnValues "total" > 0 {WARN}',
    'Mean "totl" > 1',
    'ColumnValues "status" in ["new"] labels=["team"="shop"]',
    '(RowCount > 9) or (IsComplete "status")',
)


def orders(**options):
    return run(ORDERS, *ORDER_RULES, **options)


def hostile(**options):
    """Hostile text in each place that a user or the data can fill."""
    rules = []
    for text in (HOSTILE.replace("\x00", ""), SHORT_HOSTILE):
        name, labels = quote_plain(text), f"labels=[{quote_plain(SHORT_HOSTILE)}={quote_plain(SHORT_HOSTILE)}]"
        rules += [f"ColumnValues {name} = {quote_value(text + '!')} {labels}", f"(Sum {name} > 1) or (RowCount = 0)"]
    data = pl.DataFrame({name: [HOSTILE, SHORT_HOSTILE] for name in (HOSTILE.replace("\x00", ""), SHORT_HOSTILE)})
    analyzers = f"Distribution {quote_plain(SHORT_HOSTILE)}, Completeness {quote_plain(SHORT_HOSTILE)}"
    return dqdl.evaluate(data, f"Rules = [{', '.join(rules)}] Analyzers = [{analyzers}]", **options)


def days(history, means, *rules, dataset="orders"):
    """A run a day, on a column `x` with each mean in turn. Returns the results."""
    return [
        run({"x": [mean - 1.0, mean + 1.0]}, *rules, history=history, dataset=dataset, now=START + timedelta(day))
        for day, mean in enumerate(means)
    ]


class Page(HTMLParser):
    """A page's elements and its text, without a browser."""

    def __init__(self, html):
        super().__init__()
        self.elements, self._texts, self._is_code = [], [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._is_code = tag in ("style", "script")

    def handle_data(self, data):
        self._texts += [] if self._is_code else [data]

    @property
    def text(self):
        return " ".join("".join(self._texts).split())

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]

    @property
    def downloads(self):
        files = {link["download"]: link["href"] for link in self.all("a") if "download" in link}
        return {name: b64decode(address.partition(",")[2]).decode("utf-8-sig") for name, address in files.items()}

    def sample(self, key):
        return list(csv.reader(io.StringIO(self.downloads[f"rule-{key}-sample.csv"])))
