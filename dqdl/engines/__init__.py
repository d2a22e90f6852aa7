"""Engines compute metric requests and mark rows. They know no rule."""
