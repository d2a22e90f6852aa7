sources:
  orders: {table: raw.orders, bookmark: true}
steps:
  checked: {input: orders, check: orders.dqdl}
targets:
  clean: {input: checked, path: out/orders, table: clean.orders}
