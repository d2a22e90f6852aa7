"""One module for each rule type or close family."""
