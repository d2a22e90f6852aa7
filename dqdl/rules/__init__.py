"""The rule types. Each asks for metrics and judges them, and knows no engine."""
