"""What the workspace keeps of a job between runs."""
