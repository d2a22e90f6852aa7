# Runs only when the gate has halted the load, and copies the rows that someone has to look at.
sources:
  orders: {table: raw.orders}
steps:
  suspect: {input: orders, filter: total <= 0}
targets:
  to_review: {input: suspect, path: out/to_review, format: csv, mode: overwrite}
