"""Keeps text in a CSV file from running as a formula when a spreadsheet opens it."""

import re

# After a sign or @, it takes a call, a link or arithmetic to do anything; a phone number or "-" must stay as it is.
FORMULA = r"(?s)^\s*(?:=.|[+@-].*(?:[A-Za-z][0-9]*\s*\(|[|!+*/^&=]))"


def inert(text: str) -> str:
    return f"'{text}" if re.search(FORMULA, text) else text
