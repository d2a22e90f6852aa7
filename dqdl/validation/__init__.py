"""From text or a file to a ruleset that is known to be valid."""

from dqdl.validation.loader import load, parse, read_text

__all__ = ["load", "parse", "read_text"]
