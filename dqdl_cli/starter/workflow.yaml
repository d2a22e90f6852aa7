# Run it now with `dqdl workflow run workflow.yaml`, or on its schedule with `dqdl scheduler run workflow.yaml`.
name: example_nightly
schedule: cron(30 6 ? * MON-FRI *)
tasks:
  crawl: {crawl: {path: data, database: example}}
  load: {job: job.yaml, after: [crawl]}
  audit: {check: {table: example.loaded, rules: orders.dqdl}, after: [load]}
