"""Each parser on awkward input. With FUZZ_SECONDS=180, each gets that much CPU time of fresh input, not a fixed few."""

import os
import time

import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

import dqdl
from tests.helpers import write
from tests.stress.fuzzers import FILES, FUZZERS

SECONDS = float(os.environ.get("FUZZ_SECONDS", "0"))


@pytest.mark.parametrize("name", FUZZERS)
def test_input_is_read_or_clearly_refused(name, tmp_path, monkeypatch):
    make, read = FUZZERS[name]
    monkeypatch.chdir(tmp_path)
    for file, content in FILES.items():
        write(tmp_path, file, content)
    accepted = []

    @settings(max_examples=100, derandomize=not SECONDS)
    @given(st.randoms(use_true_random=True))
    def fuzz(random):
        note(ascii(text := make(random)))
        try:
            read(text)
            accepted.append(text)
        except dqdl.DqdlError as error:
            assert str(error).strip() or error.diagnostics

    end = time.process_time() + SECONDS
    fuzz()
    while time.process_time() < end:
        fuzz()
    assert accepted, "the fuzzer never got past the parser's first checks"
