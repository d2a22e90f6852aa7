"""What the batches show, column by column. It is worked out from `Batch` records alone."""
