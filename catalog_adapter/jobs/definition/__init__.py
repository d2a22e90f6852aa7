"""A job as it is written: the file, its schema, and the checks made before anything runs."""
