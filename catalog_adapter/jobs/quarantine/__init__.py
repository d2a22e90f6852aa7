"""Quarantine as a queue: its rows wait until they are released or discarded."""
