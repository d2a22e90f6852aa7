import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import dqdl
from dqdl.errors import SourceError
from dqdl.sources.reader import read
from dqdl.storage import s3
from dqdl.storage.listing import list_files
from tests.sources.helpers import parquet, refusal, values, write


def test_a_profile_gives_the_keys_and_the_endpoint(bucket, moto_endpoint, tmp_path, monkeypatch):
    bucket.put_object(Key="t.parquet", Body=parquet({"n": [1]}))
    profile = f"[profile lake]\naws_access_key_id = a\naws_secret_access_key = b\nendpoint_url = {moto_endpoint}\n"
    monkeypatch.setenv("AWS_CONFIG_FILE", str(write(tmp_path / "config", profile)))
    monkeypatch.setenv("AWS_PROFILE", "lake")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL"):
        monkeypatch.delenv(name)
    assert values(f"s3://{bucket.name}/t.parquet") == {"n": [1]}


def test_parquet_is_scanned_in_place(bucket):
    bucket.put_object(Key="t.parquet", Body=parquet({"n": [1], "m": [2]}))
    plan = read(f"s3://{bucket.name}").frame.select("n").explain()
    assert f"s3://{bucket.name}/t.parquet" in plan
    assert "PROJECT 1/2 COLUMNS" in plan


def test_compressed_and_empty_objects(bucket):
    bucket.put_object(Key="t/a.csv.gz", Body=gzip.compress(b"n,m\n1,2\n"))
    bucket.put_object(Key="t/b.csv", Body=b"")
    assert values(f"s3://{bucket.name}/t/") == {"n": [1], "m": [2]}
    assert refusal(f"s3://{bucket.name}/t/b.csv").endswith("is empty")


def test_what_is_missing_or_damaged_is_named(bucket):
    bucket.put_object(Key="t.parquet", Body=b"n,m\n1,2\n3,4\n5,6\n")
    assert refusal(f"s3://{bucket.name}/t.parquet").startswith(f"cannot read s3://{bucket.name}/t.parquet: ")
    assert refusal(f"s3://{bucket.name}/absent.csv").endswith("absent.csv does not exist")
    assert "bucket does not exist" in refusal("s3://absent/t.csv")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "Could not connect"),
        ({"AWS_PROFILE": "absent"}, "profile (absent) could not be found"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "Unable to locate credentials"),
    ],
)
def test_no_way_in_is_one_clear_error(monkeypatch, settings, message):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert message in refusal("s3://lake/t.csv")


class _SilentOnContent(BaseHTTPRequestHandler):
    content = parquet({"n": [1]})

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.content)))
        self.send_header("Last-Modified", "Mon, 03 Mar 2025 00:00:00 GMT")
        self.end_headers()

    def do_GET(self):
        if self.server.answers:
            self.server.answers -= 1
            self.do_HEAD()
            self.wfile.write(self.content)
        else:
            self.rfile.read()  # until the client gives up

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("answers", "reason"), [(0, "Read timeout"), (1, "Error performing GET")], ids=["footer", "rows"]
)
def test_a_scan_gives_up_on_a_server_that_has_gone_silent(monkeypatch, answers, reason):
    monkeypatch.setattr(s3, "_READ_TIMEOUT_SECONDS", 0.2)
    with ThreadingHTTPServer(("127.0.0.1", 0), _SilentOnContent) as server:
        server.answers = answers
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        with pytest.raises(SourceError) as caught:
            dqdl.evaluate("s3://silent/t.parquet", 'Rules = [Sum "n" = 1]')
        server.shutdown()
    assert str(caught.value).startswith("cannot read s3://silent/t.parquet (")
    assert reason in caught.value.detail


def test_an_empty_object_does_not_hide_the_folder_of_its_name(bucket):
    for key in ("t", "t/k=1", "alone"):
        bucket.put_object(Key=key, Body=b"")
    bucket.put_object(Key="t/k=1/a.csv", Body=b"n,m\n1,2\n")
    assert [file.name for file in list_files(f"s3://{bucket.name}/t")] == ["a.csv"]
    assert values(f"s3://{bucket.name}/t") == {"n": [1], "m": [2], "k": [1]}
    assert [file.name for file in list_files(f"s3://{bucket.name}/alone")] == ["alone"]
