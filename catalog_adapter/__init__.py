"""The catalog, the crawler, jobs and workflows."""
