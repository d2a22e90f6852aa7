import pytest

from dqdl.regexes import guard
from dqdl.sources.formats import grok
from dqdl.sources.formats.grok_patterns import compile_pattern
from dqdl.sources.reader import read
from tests.sources.helpers import refusal, values, write


def test_a_web_server_log(tmp_path):
    log = (
        '192.0.2.7 - ann [09/Mar/2025:17:05:00 +0100] "GET /a?b=1 HTTP/1.1" 200 512 "-" "curl/8"\r\n'
        '2001:db8::1 - - [09/Mar/2025:17:05:01 +0100] "-" 408 - "-" "a \\"b\\""\r\n'
    )
    columns = values(write(tmp_path / "access.log", log), grok="%{COMBINEDAPACHELOG}")
    assert columns["clientip"] == ["192.0.2.7", "2001:db8::1"]
    assert (columns["request"], columns["response"], columns["bytes"]) == (["/a?b=1", None], [200, 408], [512, None])
    assert grok.UNMATCHED_COLUMN not in columns


def test_custom_patterns_named_groups_and_types(tmp_path):
    path = write(tmp_path / "t.log", "ORD-7 12 3 (é)\n".encode("utf-16"))
    pattern = r"%{ORDER:order.id} %{INT:code:string} (?<count>\d+) \(%{DATA:note}\)"
    definitions = "# ours\nPREFIX [A-Z]{3}\n\nORDER %{PREFIX}-%{INT}"
    expected = {"order.id": ["ORD-7"], "code": ["12"], "count": [3], "note": ["é"]}
    assert values(path, grok=pattern, grok_patterns=definitions) == expected


def test_a_line_that_does_not_match_is_a_row_of_nulls(tmp_path):
    path = write(tmp_path / "t.log", "INFO 1\n\n  at Main.run\nWARN 2 and more\n")
    table = read(path, grok="%{LOGLEVEL:level} %{INT:n:int}")
    assert values(table) == {
        "level": ["INFO", None, "WARN"],
        "n": [1, None, 2],
        "_unmatched": [None, "  at Main.run", None],
    }
    notes = "\n".join(table.notes)
    assert "lines that do not match: 1, from line 3" in notes
    assert "in no column: 1" in notes
    assert "blank lines skipped: 1" in notes


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        (
            "IP",
            ["10.0.0.255", "::1", "::", "fe80::1%eth0", "::ffff:10.0.0.1", "1:2:3:4:5:6:7:8"],
            ["10.0.0.256", "1:2"],
        ),
        ("NUMBER", ["-1.5", ".5", "7"], ["1.", "x"]),
        ("TIMESTAMP_ISO8601", ["2025-03-09T17:05:00.123Z", "2025-03-09 17:05:00,5+01:00"], ["2025-13-09T17:05:00"]),
        ("SYSLOGBASE", ["Mar  9 17:05:00 web-1 sshd[42]:"], ["Mar  9 web-1 sshd:"]),
        ("URI", ["https://me@example.org:8080/a/b?c=1"], ["example.org/a"]),
        ("UUID", ["123e4567-e89b-12d3-a456-426614174000"], ["123e4567"]),
        ("EMAILADDRESS", ["a.b+c@example.org"], ["a@"]),
        ("MAC", ["00:1A:2b:3c:4d:5e"], ["00:1A"]),
        ("PATH", ["/var/log/a.log", r"C:\logs\a.log"], ["a.log"]),
        ("DATESTAMP", ["03/09/2025 17:05:00", "31.12.2025-07:05"], ["31/31/2025 17:05:00"]),
    ],
)
def test_built_in_patterns(name, good, bad):
    pattern = compile_pattern(f"%{{{name}:x}}", "").regex
    assert [text for text in good + bad if pattern.fullmatch(text)] == good


DOUBLING = "\n".join(f"P{level} %{{P{level + 1}}}%{{P{level + 1}}}" for level in range(40)) + "\nP40 x"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "grok"}, "need a pattern"),
        ({"grok": "%{INTT:n}"}, 'did you mean "INT"'),
        ({"grok": "%{INT}"}, "names no column"),
        ({"grok": "%{INT:n:number}"}, "is one of string"),
        ({"grok": "%{INT:n}("}, "not a valid regular expression"),
        ({"grok": "%{A:n}", "grok_patterns": "A %{B}\nB %{A}"}, "defined by itself"),
        ({"grok": "%{A:n}", "grok_patterns": "A"}, "a name, a space and a regular expression"),
        ({"grok": "%{P0:n}", "grok_patterns": DOUBLING}, "expands past the limit"),
        ({"grok": "^(?<n>(a|aa)+)$"}, "line 1: in the grok pattern, the regex took too long"),
    ],
)
def test_a_bad_pattern_is_refused(tmp_path, monkeypatch, options, message):
    monkeypatch.setattr(guard, "SECONDS_FOR_ONE_VALUE", 0.05)
    assert message in refusal(write(tmp_path / "t.log", "a" * 80 + "!\n"), **options)


def test_a_pattern_that_is_slow_on_every_line_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "RESERVE_SECONDS", 0.05)
    path = write(tmp_path / "t.log", ("a" * 22 + "!\n") * 10_000)
    assert "far too slow on many values" in refusal(path, grok="^(?<n>(a|aa)+)$")


def test_the_time_of_a_web_log_is_a_timestamp(tmp_path):
    path = write(tmp_path / "web.log", "[10/Oct/2000:13:55:36 -0700]\n")
    assert str(values(path, grok="%{HTTPDATE:at}")["at"][0]) == "2000-10-10 20:55:36"
