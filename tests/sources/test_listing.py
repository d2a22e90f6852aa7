import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from dqdl.errors import SourceError
from dqdl.storage.listing import list_files
from tests.sources.helpers import write

TREE = [
    "_SUCCESS",
    "_temporary/0/part.csv",
    ".a.csv.crc",
    "a.csv",
    "b.json",
    "empty.csv",
    "sub_$folder$",
    "sub/_k=1/d.csv",
    "sub/c.csv",
    "sub/~$c.xlsx",
    "v[1]/x*.csv",
    "v[1]/xy.csv",
    "v1/other.txt",
]


@pytest.fixture(params=["disk", "s3"])
def root(request, tmp_path):
    contents = {name: b"" if name.startswith("empty") else b"a\n1\n" for name in TREE}
    if request.param == "disk":
        for name, content in contents.items():
            write(tmp_path / "t" / name, content)
        write(tmp_path / "t_old/z.csv", "a\n")
        return f"{tmp_path}/t"
    bucket = request.getfixturevalue("bucket")
    for name, content in {**contents, "sub/": b"", "../t_old/z.csv": b"a\n"}.items():
        bucket.put_object(Key=f"t/{name}".replace("t/../", ""), Body=content)
    return f"s3://{bucket.name}/t"


EVERY_FILE = [
    "a.csv",
    "b.json",
    "empty.csv",
    "sub/_k=1/d.csv",
    "sub/c.csv",
    "v1/other.txt",
    "v[1]/x*.csv",
    "v[1]/xy.csv",
]
LISTINGS = {
    "": EVERY_FILE,
    "/": EVERY_FILE,
    "/a.csv": ["a.csv"],
    "/_SUCCESS": ["_SUCCESS"],
    "/*.csv": ["a.csv", "empty.csv"],
    "/_S*": ["_SUCCESS"],
    "/?.*": ["a.csv", "b.json"],
    "/[ab].csv": ["a.csv"],
    "/s*": ["sub/_k=1/d.csv", "sub/c.csv"],
    "/*/c.csv": ["sub/c.csv"],
    "/**/[a-d].csv": ["a.csv", "sub/_k=1/d.csv", "sub/c.csv"],
    "/v[1]": ["v[1]/x*.csv", "v[1]/xy.csv"],
    "/v[1]/x*.csv": ["v[1]/x*.csv"],
    "/v[1]/*y.csv": ["v[1]/xy.csv"],
}


def test_files_folders_and_globs_mean_the_same_on_disk_and_in_s3(root):
    found = {end: [file.uri.removeprefix(root + "/") for file in list_files(root + end)] for end in LISTINGS}
    assert found == LISTINGS


def test_a_file_has_its_name_size_time_and_bytes(root):
    (file,) = list_files(root + "/sub/c.csv")
    assert (file.name, file.size, file.modified.tzinfo) == ("c.csv", 4, UTC)
    assert abs(datetime.now(UTC) - file.modified).total_seconds() < 120
    with file.open() as stream:
        assert stream.read() == b"a\n1\n"


def test_a_missing_location_is_an_error(root):
    for end, message in {"/a": "does not exist", "/a.csv/b": "does not exist", "/*.orc": "no file matches"}.items():
        with pytest.raises(SourceError, match=message):
            list_files(root + end)


def test_relative_paths_and_file_uris_give_absolute_paths(tmp_path, monkeypatch):
    path = write(tmp_path / "a b.csv", "a\n")
    monkeypatch.chdir(tmp_path)
    assert {list_files(location)[0].uri for location in ("a b.csv", ".", "*.csv", path.as_uri())} == {str(path)}


def test_links_are_followed_but_not_round_a_loop(tmp_path):
    write(tmp_path / "elsewhere/b.csv", "a\n")
    write(tmp_path / "t/a.csv", "a\n")
    (tmp_path / "t/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "t/loop").symlink_to(tmp_path / "t")
    assert [file.name for file in list_files(f"{tmp_path}/t")] == ["a.csv", "b.csv"]


def test_a_broken_link_is_not_passed_over(tmp_path):
    (tmp_path / "a.csv").symlink_to(tmp_path / "gone")
    with pytest.raises(SourceError, match=r"a\.csv: no such file"):
        list_files(str(tmp_path))


@pytest.mark.parametrize(
    "uri", ["oracle://me:hunter2@host/db", "s3://key:hunter2@bucket/a", "s3://key:hun/ter2@bucket/a"]
)
def test_a_uri_that_cannot_be_read_is_not_repeated(uri):
    with pytest.raises(SourceError, match="give a path") as caught:
        list_files(uri)
    assert "ter2" not in str(caught.value)


def test_a_mistyped_uri_is_shown_without_its_password():
    with pytest.raises(SourceError, match=r"^postgresql//me@host/db does not exist$"):
        list_files("postgresql//me:hunter2@host/db")


def run_python(code, *arguments, **settings):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, **settings
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_listing_imports_no_engine(tmp_path):
    code = "import sys, dqdl.storage.listing as them; them.list_files(sys.argv[1]); print('polars' in sys.modules)"
    assert run_python(code, tmp_path) == "False"


def test_no_permission_is_one_clear_error():
    code = """
import os, sys, tempfile
from pathlib import Path
from dqdl.errors import SourceError
from dqdl.sources.reader import read
if os.geteuid() == 0:
    os.seteuid(65534)
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "a.csv").touch(mode=0)
    Path(folder, "sub").mkdir(mode=0)
    for location in (folder + "/a.csv", folder):
        try:
            read(location)
        except SourceError as error:
            print(str(error).replace(folder, ""))
    Path(folder, "sub").chmod(0o700)
"""
    assert run_python(code).splitlines() == [
        "cannot read /a.csv: permission denied",
        "cannot read /sub/: permission denied",
    ]


def test_scratch_files_are_private_and_go_at_exit():
    code = """
from dqdl.storage.scratch import scratch_file
path = scratch_file()
path.write_text("x")
assert path.parent.stat().st_mode & 0o777 == 0o700 and scratch_file() != path
print(path.parent)
"""
    assert not Path(run_python(code)).exists()


def test_a_pipe_is_read_once():
    code = "from dqdl.sources.reader import read; t = read('/dev/stdin'); print(t.typed().collect().rows())"
    assert run_python(code, input='{"a": 1}\n{"a": 2}\n') == "[(1,), (2,)]"
