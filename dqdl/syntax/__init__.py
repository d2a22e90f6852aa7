"""The shape of DQDL: grammar, tree and formatter. Knows no rule type."""
