sources:
  rows: {path: d.csv, bookmark_keys: at}
targets:
  copy: {input: rows, path: out/copy}
