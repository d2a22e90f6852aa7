"""Where a failed rule's failures gather, and which segments moved a metric."""
