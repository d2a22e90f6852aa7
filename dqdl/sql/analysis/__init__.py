"""From a syntax tree to typed terms: names are resolved, casts inserted and unknown constructs refused."""
