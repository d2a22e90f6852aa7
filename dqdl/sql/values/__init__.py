"""Types, typed terms and the conversions between them."""
