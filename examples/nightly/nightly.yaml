# Crawls data/, loads the orders through a gate, and checks what was loaded. demo.py plays it through.
name: nightly
schedule: cron(30 6 ? * MON-FRI *)
timezone: Europe/Berlin
alerts: {webhook_env: ALERT_WEBHOOK}
tasks:
  crawl: {crawl: {path: data, database: raw}}
  load: {job: load_orders.yaml, after: [crawl], timeout: 30m}
  audit: {check: {table: clean.orders, rules: loaded.dqdl}, after: [load]}
  set_aside: {job: set_aside.yaml, after: {load: halted}}
