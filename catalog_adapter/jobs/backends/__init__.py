"""What touches a job's rows. The rest of a run is the same on every engine."""
