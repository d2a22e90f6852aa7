"""The shape of DQDL: grammar, tree, printer and diagnostics. Knows no rule type."""
