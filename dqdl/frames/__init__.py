"""Helpers for Polars frames, which readers, engines and jobs share."""
