"""Frames that the caller already holds."""
