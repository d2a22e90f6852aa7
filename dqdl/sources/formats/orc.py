"""ORC, a few rows at a time, since one small stripe can expand to any size."""

from pathlib import Path

import pyarrow
import pyarrow.dataset

from dqdl.sources.arrow_batches import spool_arrow
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table

_BATCH_ROWS = 4096


def read(path: Path, name: str, options: ReadOptions) -> Table:
    with pyarrow.OSFile(str(path)) as file:
        orc = pyarrow.dataset.OrcFileFormat().make_fragment(file)
        batches = orc.to_batches(batch_size=_BATCH_ROWS, batch_readahead=1, use_threads=False)
        return Table(name, spool_arrow(batches, orc.physical_schema), options=options)
