"""Run AWS Glue Data Quality rules (DQDL) on any table."""
