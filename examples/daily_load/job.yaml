# Loads each file that arrives in inbox/ exactly once. demo.py plays four days through it.
name: daily_load
retries: 1
sources:
  inbox: {path: inbox, bookmark: true}
steps:
  checked:
    input: inbox
    check: {rules: orders.dqdl, quarantine: {path: out/rejected}}
targets:
  orders:
    input: checked
    path: out/orders
    partition_by: [day]
    table: shop.orders
    key: [order_id]
    on_duplicate: quarantine
