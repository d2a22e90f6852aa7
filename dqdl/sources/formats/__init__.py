"""One reader for each file format.

To add one, write a module here with `read(path, name, options) -> Table`, as `orc` has. Name it in `_READERS` in
`dqdl.sources.contents`. Give its title, suffixes and magic bytes in `dqdl.sources.detection`, where `_BINARY` lists the
formats that are not text. Its options are fields of `ReadOptions`, with flags in `dqdl_cli/read_flags.py`. If Glue has
a SerDe for it, name that in `catalog_adapter/catalog/glue/serdes.py`.
"""
