- id: dqdl-lint
  name: dqdl lint
  description: Find mistakes in DQDL rulesets
  entry: dqdl lint
  language: python
  files: \.dqdl$
- id: dqdl-fmt
  name: dqdl fmt
  description: Lay DQDL rulesets out in the standard way
  entry: dqdl fmt
  language: python
  files: \.dqdl$
