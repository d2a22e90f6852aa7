"""Numbers, names, text and times, as every other package needs them."""
