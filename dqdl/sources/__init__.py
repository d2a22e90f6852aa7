"""Files, folders, stores and frames, as lazy tables."""
