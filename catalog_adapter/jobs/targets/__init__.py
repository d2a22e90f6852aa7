"""Where a job writes."""
