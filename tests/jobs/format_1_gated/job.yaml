name: load
sources:
  inbox: {path: in, bookmark: true}
steps:
  checked: {input: inbox, check: {rules: rules.dqdl, quarantine: {path: out/rejected, format: csv}}}
targets:
  clean: {input: checked, path: out/clean, partition_by: part, key: id, on_duplicate: quarantine}
  lake: {input: checked, path: out/lake, format: delta}
