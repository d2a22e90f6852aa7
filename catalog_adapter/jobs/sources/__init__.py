"""What a job reads, and which of it is new."""
