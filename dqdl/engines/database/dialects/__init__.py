"""How each server writes what the servers do not write alike. A module here has the name of its session's module."""
