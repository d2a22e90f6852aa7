"""The `dqdl` command: read arguments, call a library, print."""
