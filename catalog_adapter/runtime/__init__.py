"""What jobs and workflows share: their files, parameters, errors, runs and processes."""
