"""Tells a webhook when a check, a job or a workflow fails, and when it recovers."""
