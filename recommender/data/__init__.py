"""All access to data. Another engine has to give the same `Batch` records; metrics come from `dqdl.evaluate`."""
