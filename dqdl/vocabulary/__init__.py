"""All that rules may ask of an engine: column types, row expressions and metric requests."""
