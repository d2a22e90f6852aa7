"""All access to data, whether its rows are here or on Spark. Metrics come from `dqdl.evaluate`."""
