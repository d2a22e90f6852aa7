"""Carries checks over from dbt and ODCS contracts, and rules back to a contract."""
