"""Past runs, and forecasts from them."""
