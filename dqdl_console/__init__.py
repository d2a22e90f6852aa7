"""The web console and the language server. The project's files and workspace stay the only truth."""
