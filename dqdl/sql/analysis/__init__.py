"""Turns a syntax tree into typed terms: names are resolved, casts inserted and unknown constructs refused."""
