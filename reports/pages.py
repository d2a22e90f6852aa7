"""Renders a template as one file that loads nothing, and in which only our own style and script can run."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2 import __version__ as jinja_version
from jinja2.bccache import Bucket
from markupsafe import Markup

from dqdl.common.display import format_value, printable
from dqdl.common.numbers import counted
from dqdl.verdicts.rule_results import Status
from reports import charts, phrases
from reports.outcomes import status_word

# Found by place and not by the package's name, which a user's own package may have too.
_TEMPLATES = Path(__file__).with_name("templates")
_STYLES = ("base.css", "charts.css", "check.css", "profile.css", "backtest.css")
_TRAIL = re.compile(r'(<nav class="eyebrow"[^>]*>\n)(?:\s*<a .*\n)*')
_NOT_PLAIN = re.compile(r"[^\n\t -~]+")


def render(template: str, **context: object) -> str:
    """`template` extends `page.html`. Whatever it prints is escaped, with invisible characters spelled out."""
    return _environment().get_template(template).render(context)


def with_trail(page: str, trail: Iterable[tuple[str, str]]) -> str:
    """Return a page that was written earlier, with these links, each a text and an address, as its way back."""
    links = (Markup('<a href="{1}">{0}</a> <span aria-hidden="true">/</span>\n').format(*each) for each in trail)
    return _TRAIL.sub(lambda found: found[1] + "".join(links), page, count=1)


def download_address(text: str) -> str:
    return f"data:text/plain;charset=utf-8;base64,{base64.b64encode(text.encode(errors='replace')).decode()}"


def shared_style() -> str:
    return "".join(map(_asset, _STYLES))


@cache
def _environment() -> Environment:
    return environment_with()


def environment_with(*folders: Path) -> Environment:
    """Return the reports' templates and filters, for pages in these folders that share their look."""
    environment = Environment(
        loader=FileSystemLoader([*folders, _TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_compiled_templates(),
    )
    style, script = shared_style(), _asset("page.js")
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    environment.globals.update(
        style=Markup(style),
        script=Markup(script),
        policy=Markup(policy),
        Status=Status,
        bars=charts.bars,
        length=charts.length,
        percent=phrases.percent,
    )
    environment.filters.update(
        clip=phrases.clip,
        counted=counted,
        day=phrases.day,
        download_address=download_address,
        duration=phrases.duration,
        label=phrases.label,
        metric_title=phrases.metric_title,
        moment=phrases.moment,
        rule_tokens=phrases.rule_tokens,
        sentence=phrases.sentence,
        status_word=status_word,
        thousands="{:,}".format,
        value=format_value,
    )
    return environment


class _OptionalCache(FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _compiled_templates() -> FileSystemBytecodeCache:
    """Compiling takes longer than rendering. The code lies beside this module's own, where that can be written."""
    folder = Path(cache_from_source(__file__)).parent
    settings = hashlib.sha256(Path(__file__).read_bytes() + jinja_version.encode()).hexdigest()[:16]
    return _OptionalCache(str(folder), f"%s.{settings}.jinja")


def _visible(value: object) -> object:
    if isinstance(value, Status):
        return value.lower()  # as the style sheets and icons name it
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return _NOT_PLAIN.sub(lambda match: printable(match[0]), value.replace("\r\n", "\n"))


def _asset(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
