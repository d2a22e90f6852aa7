"""From text or a file to a ruleset that is known to be valid."""

from dqdl.validation.loading import load, parse

__all__ = ["load", "parse"]
