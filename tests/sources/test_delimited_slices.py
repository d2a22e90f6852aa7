"""Slices of a delimited file give what the whole file gives, or else say that they do not add up."""

import random
from itertools import pairwise

import polars as pl
import pytest

from dqdl.errors import SourceError
from dqdl.sources.delimited.slices import SlicedFile
from dqdl.sources.options import ReadOptions
from dqdl.sources.reader import read
from dqdl.storage.listing import list_files

SEEDS = 50
ODD_FIELDS = [
    "",
    " ",
    '"a, b"',
    '"two\nlines"',
    '"say ""so"""',
    '5" nails',
    "é",
    "\ufeffmark",
    '"1,2,3\n4,5,6\n"',
    "x^",
]
ODD_LINES = ["", ",,", " , , ", "1,2", "1,2,3,4", "1,2,3,", '1,"open,3', "Source: the office"]


def messy_file(rng):
    width = rng.choice([1, 3, 3, 3])
    fields, lines = rng.sample(ODD_FIELDS, rng.randrange(4)), rng.sample(ODD_LINES, rng.randrange(3))
    often = rng.choice([0.001, 0.02, 0.3])

    def line(number):
        if number > 400 and lines and rng.random() < often:
            return rng.choice(lines)
        usual = [str(number), f"{number % 7}.5", "some plain words"][:width]
        return ",".join(rng.choice(fields) if fields and rng.random() < often else field for field in usual)

    head = [*rng.choice([[], ["A title", ""]]), ",".join(["id", "size", "text"][:width])]
    foot = rng.choice([[], [""], ["", ""], ["", "Source: the office", ""]])
    text = rng.choice(["\n", "\r\n"]).join([*head, *map(line, range(1500)), *foot])
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "cp1252"]), "ignore")


def in_slices(path, options):
    (file,) = list_files(str(path))
    try:
        sliced = SlicedFile.of(file, str(path), options)
        parts = [sliced.check(*span) for span in pairwise(file.size * number // 5 for number in range(6))]
    except SourceError:
        return None, None
    return sliced.outline(parts), pl.concat(sliced.table(part).frame for part in parts).collect()


@pytest.mark.parametrize("ragged_rows", [None, "keep", "skip"])
def test_slices_add_up_to_the_file(tmp_path, ragged_rows):
    added_up = 0
    for seed in range(SEEDS):
        (path := tmp_path / f"{seed}.csv").write_bytes(messy_file(random.Random(f"{seed}{ragged_rows}")))
        outline, rows = in_slices(path, ReadOptions(ragged_rows=ragged_rows))
        if outline is not None:
            whole = read(path, ragged_rows=ragged_rows)
            assert rows.equals(whole.frame.collect()), seed
            assert (outline.notes, outline.options) == (whole.notes, whole.options), seed
            assert outline.first_line == whole.first_line, seed
            added_up += 1
    assert added_up > SEEDS / 3
