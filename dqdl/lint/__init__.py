"""What is wrong with a ruleset, short of running it."""

from dqdl.lint.linter import lint

__all__ = ["lint"]
