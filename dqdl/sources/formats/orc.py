"""ORC, a stripe at a time."""

from pathlib import Path

import pyarrow
import pyarrow.orc

from dqdl.sources.frames import spool_arrow
from dqdl.sources.options import ReadOptions
from dqdl.sources.table import Table


def read(path: Path, name: str, options: ReadOptions) -> Table:
    with pyarrow.OSFile(str(path)) as file:
        orc = pyarrow.orc.ORCFile(file)
        return Table(name, spool_arrow(map(orc.read_stripe, range(orc.nstripes)), orc.schema), options=options)
