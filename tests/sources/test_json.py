import json
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dqdl.sources.formats import json as json_format
from dqdl.sources.formats import json_cursor
from dqdl.sources.inference.value_shapes import ValueShape
from dqdl.sources.reader import read
from tests.sources.helpers import refusal, values, write

RECORDS = [{"id": 1, "name": "Zoë", "place": {"city": "Oslo"}}, {"name": "", "id": 2, "place": None}]
COLUMNS = {"id": [1, 2], "name": ["Zoë", ""], "place": [{"city": "Oslo"}, None]}


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@pytest.fixture
def small_batches(monkeypatch):
    """A few hundred bytes then cross every kind of boundary."""
    monkeypatch.setattr(json_format, "BATCH_CHARACTERS", 100)
    monkeypatch.setattr(json_cursor, "_BLOCK_CHARACTERS", 7)


LAYOUTS = {
    "array": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "lines": lines(RECORDS),
    "spaced lines": "\n" + lines(RECORDS).replace("\n", "\n \n"),
    "no last line break": lines(RECORDS).strip(),
    "one after another": "".join(json.dumps(record, indent=1) for record in RECORDS),
    "arrays on lines": lines([[record] for record in RECORDS]),
    "wrapper": json.dumps({"count": 2, "errors": [], "tags": ["a"], "data": RECORDS}, indent=1),
    "deep wrapper": json.dumps({"response": {"the rows": RECORDS}}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n")]
)
def test_json_as_people_save_it(tmp_path, layout, encoding, line_end):
    content = LAYOUTS[layout].replace("\n", line_end).encode(encoding)
    assert values(write(tmp_path / "t.json", content)) == values(write(tmp_path / "t.txt", content)) == COLUMNS


def test_windows_1252_is_found_and_another_encoding_is_named(tmp_path):
    assert values(write(tmp_path / "t.json", LAYOUTS["array"].encode("cp1252"))) == COLUMNS
    path = write(tmp_path / "t.json", '[{"town": "Москва"}]'.encode("cp1251"))
    assert values(path, encoding="cp1251") == {"town": ["Москва"]}


def test_one_bad_byte_does_not_garble_utf8(tmp_path):
    assert "--encoding" in refusal(write(tmp_path / "t.json", '[{"a": "café"}, '.encode() + b'{"a": "caf\xe9"}]'))


@pytest.mark.parametrize("second", ["1", '"n/a"'])
def test_keys_that_differ_in_case_are_one_column_alone_or_in_a_folder(tmp_path, second):
    lines = ['{"userId": 1, "n": 1}\n', f'{{"userid": {second}, "userId": null, "n": 2}}\n']
    write(tmp_path / "parts/a.jsonl", lines[0])
    write(tmp_path / "parts/b.jsonl", lines[1].replace('"userId": null, ', ""))
    assert values(write(tmp_path / "t.jsonl", "".join(lines))) == values(tmp_path / "parts")
    assert read(tmp_path / "t.jsonl").columns == ["userId", "n"]
    for name in ("t.jsonl", "parts"):
        assert read(tmp_path / name, exact_case=True).columns == ["userId", "n", "userid"]


def test_keys_that_one_record_has_in_both_cases_stay_apart(tmp_path):
    assert values(write(tmp_path / "t.jsonl", '{"t": 1}\n{"t": 2, "T": 3}\n')) == {"t": [1, 2], "T": [None, 3]}


def test_strings_are_not_retyped(tmp_path):
    table = read(write(tmp_path / "t.json", '[{"a": "1", "b": "2024-01-01"}]'))
    assert (table.text_columns, table.stored_schema.dtypes()) == (frozenset(), [pl.String, pl.String])


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("$.a[*]", [1, 2]),
        ("a", [1, 2]),
        ("$['b c'].rows", [3]),
        ("$.a[1]", [2]),
        ("$.pages[*].rows[*]", [4, 5]),
        ("$.by_id.*", [6, 7]),
    ],
)
def test_records_under_a_path(tmp_path, path, expected):
    document = {
        "a": [{"n": 1}, {"n": 2}],
        "b c": {"rows": [{"n": 3}]},
        "pages": [{"rows": [{"n": 4}]}, {"rows": []}, {"rows": [{"n": 5}]}],
        "by_id": {"x": {"n": 6}, "y": {"n": 7}},
    }
    assert values(write(tmp_path / "t.json", json.dumps(document)), json_path=path) == {"n": expected}


def test_a_wrapper_is_noted_and_can_be_read_as_one_row(tmp_path):
    content = '{"page": 1, "items": [{"n": 1}, {"n": 2}]}'
    assert read(write(tmp_path / "t.json", content)).notes == (
        "read the JSON records at $.items[*], and nothing outside them",
        "left out the fields round the records; "
        'to read the whole object as one row, give --json-path $ (json_path="$")',
    )
    one_row = {"page": [1], "items": [[{"n": 1}, {"n": 2}]]}
    assert values(tmp_path / "t.json", json_path="$") == values(write(tmp_path / "t.jsonl", content)) == one_row


@pytest.mark.parametrize(
    "fields",
    [
        {"id": 1},
        {"order_id": 1, "total": 5},
        {"total": -5},
        {"total": 2.5},
        {"customer": {"name": "Al"}},
        {"城市": "x"},
    ],
    ids=ascii,
)
@pytest.mark.parametrize("lists", [{"items": [{"n": 1}, {"n": 2}]}, {"data": []}, {"a": [{"n": 1}], "b": [{"n": 2}]}])
def test_a_record_is_not_swapped_for_a_list_in_it(tmp_path, fields, lists):
    table = read(write(tmp_path / "a.json", json.dumps(fields | lists)))
    assert table.frame.collect().to_dicts() == [fields | lists]
    assert f"--json-path $.{next(iter(lists))}[*]" in table.notes[-1]
    write(tmp_path / "b.json", json.dumps(fields | lists))
    assert read(tmp_path).count() == 2


@pytest.mark.parametrize(
    "fields",
    [
        {"totalCount": 9, "has_more": True, "nextPageToken": "x"},
        {"meta": {"source": "shop", "seconds": 0.5}, "links": {"next": None}},
        {"@odata.context": "x"},
        {"status": "ok", "generated_at": "2024-05-31"},
    ],
)
def test_an_envelope_gives_its_records(tmp_path, fields):
    assert values(write(tmp_path / "t.json", json.dumps(fields | {"people": RECORDS}))) == COLUMNS


@pytest.mark.parametrize(
    ("document", "rows"),
    [
        ({"number": 1001, "status": "paid", "total": 12, "items": RECORDS}, 1),
        ({"total": 2, "items": RECORDS}, 2),
        ({"data": RECORDS, "generated": "2024-01-01", "source": "api"}, 2),
        ({"results": RECORDS, "order_id": 7}, 1),
        ({"version": "7", "lines": RECORDS}, 1),
        ({"type": "FeatureCollection", "features": RECORDS}, 2),
    ],
)
def test_fields_that_a_record_could_have_need_another_sign(tmp_path, document, rows):
    assert read(write(tmp_path / "t.json", json.dumps(document))).count() == rows


def test_a_lone_record_among_files_of_records_is_no_wrapper(tmp_path):
    order = {"id": 1, "items": [{"n": 1}]}
    write(tmp_path / "a.json", lines([order]))
    write(tmp_path / "b.json", lines([order, order]))
    assert values(tmp_path)["id"] == [1, 1, 1]


@pytest.mark.parametrize("content", ["[]", '{"count": 0, "data": []}'])
def test_no_records_are_no_rows(tmp_path, content):
    assert read(write(tmp_path / "t.json", content)).frame.select(pl.len()).collect().item() == 0


LATE_VALUES = [
    (1, "x", "1", "x"),
    (1, True, "1", "true"),
    (1, 1.5, 1.0, 1.5),
    (1, {"b": 1}, "1", '{"b":1}'),
    ("x", 1, "x", "1"),
    ("x", "\ud83d", "x", "\\ud83d"),
    (None, 1, None, 1),
    (1, 2**63, Decimal(1), Decimal(2**63)),
    (1, -(10**45), "1", str(-(10**45))),
    (1.5, 2**53 + 1, "1.5", str(2**53 + 1)),
    (2**53 + 1, 1.5, str(2**53 + 1), "1.5"),
    (1.5, float("inf"), 1.5, float("inf")),
    ([1], 2, "[1]", "2"),
    ([1], ["x", None], ["1"], ["x", None]),
    ([], [{"b": 1}], [], [{"b": 1}]),
    ([[1.5]], [[2**60 + 1]], [["1.5"]], [[str(2**60 + 1)]]),
    ({}, {"b": 1}, {"b": None}, {"b": 1}),
    ({"b": 1}, {"c": "x"}, {"b": 1, "c": None}, {"b": None, "c": "x"}),
    ({"b": 1}, "x", '{"b":1}', "x"),
]


@pytest.mark.parametrize(("usual", "late", "usual_read", "late_read"), LATE_VALUES, ids=ascii)
@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_a_late_odd_value_is_kept(tmp_path, small_batches, suffix, usual, late, usual_read, late_read):
    records = [{"a": usual}] * 60 + [{"a": late}] + [{"a": usual}] * 30
    content = json.dumps(records) if suffix == "json" else "\n".join(map(json.dumps, records))
    assert values(write(tmp_path / f"t.{suffix}", content)) == {
        "a": [usual_read] * 60 + [late_read] + [usual_read] * 30
    }


def test_a_late_key_is_a_column(tmp_path, small_batches):
    path = write(tmp_path / "t.jsonl", lines([{"a": 1}] * 60 + [{"*": 2, "": 3}, {}, None]))
    assert values(path) == {
        "a": [1] * 60 + [None] * 3,
        "*": [None] * 60 + [2, None, None],
        "": [None] * 60 + [3, None, None],
    }


@pytest.mark.parametrize("layout", [json.dumps, lines, lambda records: json.dumps({"data": records}, indent=1)])
def test_records_that_hold_nothing_new_are_not_parsed_by_python(tmp_path, monkeypatch, layout):
    records = [{"n": number, "tags": ["é"], "inner": {"costs": [1.5]}} for number in range(2000)]
    path = write(tmp_path / "t.json", layout(records))
    monkeypatch.setattr(json_format, "BATCH_CHARACTERS", 2000)
    monkeypatch.setattr(json_cursor, "_BLOCK_CHARACTERS", 100)
    parsed, frame = [], ValueShape.frame
    monkeypatch.setattr(ValueShape, "frame", lambda shape, batch: parsed.extend(batch) or frame(shape, batch))
    assert read(path).frame.collect().to_dicts() == records
    assert len(parsed) < 200


def test_a_block_ends_with_the_array_and_not_inside_a_record(tmp_path, small_batches):
    records = [{"n": 1, "inner": [{"n": 2}, {"n": 3}]}, None, {"n": 1, "inner": []}] * 20
    path = write(tmp_path / "t.json", json.dumps({"items": records, "others": records}) * 2)
    assert values(path, json_path="items")["n"] == [1, None, 1] * 40
    assert values(path, json_path="items[30]")["n"] == [1, 1]


def test_mixed_types_are_noted(tmp_path):
    table = read(write(tmp_path / "t.jsonl", lines([{"a": {"b": 1}}, {"a": {"b": "x"}}])))
    assert table.notes == ('kept as text, since no other type holds every value: "a.b"',)


def test_an_object_with_countless_keys_stays_json(tmp_path):
    records = [{"by_user": {f"u{number}": 1}} for number in range(2000)]
    assert values(write(tmp_path / "t.json", json.dumps(records)))["by_user"][-1] == '{"u1999":1}'


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text('aé"\\\n', max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=5,
)


def is_kept(value, stored):
    if isinstance(stored, str) and not isinstance(value, str):
        return value is not None and value == (float(stored) if isinstance(value, float) else json.loads(stored))
    if isinstance(value, dict):
        return value.keys() <= stored.keys() and all(is_kept(value.get(key), each) for key, each in stored.items())
    if isinstance(value, list):
        return all(is_kept(*pair) for pair in zip(value, stored, strict=True))
    return value == stored and isinstance(value, bool) == isinstance(stored, bool)


@settings(max_examples=30)
@given(st.lists(VALUES, min_size=1, max_size=4), st.sampled_from([lines, json.dumps]))
def test_no_value_is_ever_lost(tmp_path, small_batches, kinds, layout):
    column = [value for value in kinds for _ in range(20)]
    stored = values(write(tmp_path / "t.jsonl", layout([{"a": value} for value in column])))["a"]
    assert is_kept(column, stored)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('{"a": 1}\n' * 50 + '{"a": oops}\n{"a": 1}\n', {}, "line 51: it is not valid JSON"),
        ('{"a": 1}\n' * 50 + '{"a": "cut', {}, "line 51: the JSON is cut short"),
        ('{"a": 1}\n' * 50 + '{"a": 1, "a": -1}\n', {}, "line 51: an object has the key 'a' twice"),
        ('[{"a": 1},\n{"a": 2}', {}, "line 2: the JSON is cut short"),
        ('[{"a": 1} {"a": 2}]', {}, "expecting ',' or ']'"),
        ('[{"a": 1},\n]', {}, "line 2: it is not valid JSON (there is a comma after the last item)"),
        ('// note\n[{"a": 1}]', {}, "JSON has no comments"),
        ('[{"a": 1}] trailing', {}, "not valid JSON"),
        ('[{"a": 1}, 2]', {}, "a record is not an object"),
        ("[{}, {}]", {}, "its records have no fields"),
        ('{"a": [{"n": 1}], "b": [{"n": 2}]}', {}, 'several lists of records ("$.a[*]", "$.b[*]")'),
        ('{"a": [{"n": 1}]}', {"json_path": "$.b"}, "there is nothing at the path $.b"),
        ('{"a": [{"n": 1}]}', {"json_path": "$..a"}, "takes a path such as"),
        ('[{"a": ' + "[" * 150 + "]" * 150 + "}]", {}, "nested deeper than the limit"),
        ('[{"a": ' + "[" * 100_000, {}, "nested deeper than the limit"),
        (json.dumps([dict.fromkeys(map(str, range(10_001)))]), {}, "more fields than the limit"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "",
)
def test_bad_json_is_refused(tmp_path, small_batches, content, options, message):
    assert message in refusal(write(tmp_path / "t.json", content), **options)


def test_nesting_up_to_the_limit_is_read(tmp_path):
    record = 1
    for _ in range(100):
        record = {"a": record}
    assert values(write(tmp_path / "t.jsonl", lines([record]))) == {"a": [record["a"]]}


def test_an_endless_record_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(json_cursor, "MAX_RECORD_CHARACTERS", 2**20)
    assert "longer than the limit of 1 MiB" in refusal(write(tmp_path / "t.json", '[{"a": "' + "x" * 2**22))
