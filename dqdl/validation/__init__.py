"""From text or a file to a ruleset that is known to be valid."""

from dqdl.validation.loader import as_ruleset, load, parse, read_text

__all__ = ["as_ruleset", "load", "parse", "read_text"]
