# Loads each file in data/orders exactly once, if it passes orders.dqdl: dqdl job run job.yaml
name: example_load
sources:
  orders: {path: data/orders, bookmark: true}
  customers: {path: data/customers}
steps:
  joined:
    sql: select o.*, c.segment from orders o left join customers c on o.customer_id = c.id
  checked:
    input: joined
    check: {rules: orders.dqdl, quarantine: {path: out/rejected}}
targets:
  loaded: {input: checked, path: out/orders, table: example.loaded, key: [order_id]}
