"""What the engines share that have another system do the work, by writing SQL for it."""
