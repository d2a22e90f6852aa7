"""How each server writes what the servers do not write alike. A module here has the name of its session's module.

To add a server, write a `Dialect` here, with templates for what differs from standard SQL, and the syntax of its
regexes. A request that needs a template which it lacks runs on Polars. The server also needs a `Session` in
`dqdl.sources.databases`, which opens the snapshot and maps its types. Add it to the `server` fixture in
`tests/database`.
"""
