"""Bytes, quotes and rows, in small files and far down in big ones."""

import csv
import io
import random

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dqdl.errors import SourceError
from dqdl.sources import delimited
from dqdl.sources.delimited import bitmaps, regular, text
from dqdl.sources.delimited.dialect import TextDialect
from dqdl.sources.options import ReadOptions

MANY = 40_000
BIG = b"id,kind,kg\n" + b"".join(b"%d,fig,1.5\n" % at for at in range(MANY))
TAIL = b"7,yam,2\n" * 5000


@pytest.fixture(params=[0, regular.NUMPY_FROM_BYTES], ids=["as if huge", "as it is"])
def read(tmp_path, request, monkeypatch):
    monkeypatch.setattr(regular, "NUMPY_FROM_BYTES", request.param)

    def read(content, **options):
        path = tmp_path / "data[1].gz"
        path.write_bytes(content)
        return delimited.read(path, "data.csv", ReadOptions(**options))

    return read


def rows(table):
    return table.frame.collect().rows()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(read, encoding, ending):
    table = read(ending.join(["id,shop", "01,Café €1", '02,"a\nb"']).encode(encoding))
    assert (table.columns, rows(table)) == (["id", "shop"], [("01", "Café €1"), ("02", "a\nb")])


def test_a_named_encoding_wins(read):
    assert rows(read("id,town\n1,Москва\n".encode("cp1251"), encoding="cp1251")) == [("1", "Москва")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    found = rows(read(BIG + "9,café,2\n".encode(encoding) + TAIL))
    assert (len(found), found[0], found[MANY]) == (MANY + 5001, ("0", "fig", "1.5"), ("9", "café", "2"))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'a,b\n"",x\n,y\n ,z\n', [(None, "x"), (None, "y"), (" ", "z")]),
        (b'a,b\n1,5" nail\n2,7" nail\n', [("1", '5" nail'), ("2", '7" nail')]),
        (b'a,b\n1,"say \\"hi\\", go"\n2,"x"\n', [("1", 'say "hi", go'), ("2", "x")]),
        (b'a,b\n1,"C:\\dir\\"\n2,x\\y\n', [("1", "C:\\dir\\"), ("2", "x\\y")]),
        (b"'a','b'\n1,'x, y'\n2,'z'\n", [("1", "x, y"), ("2", "z")]),
        (b"a,b\n1,'tis\n2,the '90s'\n", [("1", "'tis"), ("2", "the '90s'")]),
        (b"a,b\n1,'x'\n2,y\n", [("1", "'x'"), ("2", "y")]),
        (b'a, b, c\n1, "x, y", \n2, z, 3\n', [("1", "x, y", None), ("2", "z", "3")]),
        (b'a, b, c\n1,"x, y", p\n2, z, q\n', [("1", "x, y", "p"), ("2", "z", "q")]),
        (b"a,b\n1, x\n2,y\n", [("1", " x"), ("2", "y")]),
        (b"a,b\n1,x\n2,y\n3, z\n", [("1", "x"), ("2", "y"), ("3", " z")]),
        (b"a,b\n1, x\n", [("1", " x")]),
        (b"a,b\r\n1,2\n3,4\r\n5,6\r7,8", [("1", "2"), ("3", "4"), ("5", "6"), ("7", "8")]),
        (b"a,b\r\r\n1,2\r\r\n", [("1", "2")]),
        (b"a,b\r\n1,2\r\n\x1a", [("1", "2")]),
        (b"x^2,y\n1,2\n", [("1", "2")]),
        (b"\xef\xbb\xbf1,2\n3,4\n", [("1", "2"), ("3", "4")]),
        (b'a,b\n1,2\n"",""\n3,4\n', [("1", "2"), ("3", "4")]),
        (b"kg\n\n4\n\n6\n\n\n", [(None,), ("4",), (None,), ("6",)]),
        (b'kg\n4\n""\n6\n""\n', [("4",), (None,), ("6",), (None,)]),
        (b'a,b\n"the "big" one, wet",x\n"7" nail","y"\n', [('the "big" one, wet', "x"), ('7" nail', "y")]),
        (b'a,b\n"Hope" farm,"1,5"\n"x" ,"say ""hi"", go"\n', [('"Hope" farm', "1,5"), ("x", 'say "hi", go')]),
        (b"a,b\n#1,2\n#3,4\n", [("#1", "2"), ("#3", "4")]),
    ],
)
def test_fields_keep_the_characters_of_the_file(read, content, expected):
    assert rows(read(content)) == expected


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_an_escaped_null_word_is_null_and_its_escaped_characters_are_text(read, ending):
    lines = [rb"1,\N", rb"\N,\N", rb"2,\\N", rb"3,a\,\N", rb'4,"N', b""]
    table = read(ending.join(lines), header=False, quote="", escape="\\", null_values=("\\N",))
    assert rows(table) == [("1", None), (None, None), ("2", "\\N"), ("3", "a,N"), ("4", '"N')]


def test_only_named_words_are_null(read):
    content = b'id,land\n1,NA\n2,"NA"\n3,null\nNA,NA\n'
    assert rows(read(content, null_values=("NA",))) == [("1", None), ("2", None), ("3", "null"), (None, None)]


@pytest.mark.parametrize("tail", [b"", TAIL], ids=["last", "inside"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (b"1,fig\n", "has 2 fields.*--ragged-rows"),
        (b"1,fig,2,3\n", "has 4 fields.*--ragged-rows"),
        (b"1,fig\n2,fig,2,3\n", "has 2 fields"),
        (b'1,"fig,2"\n', "has 2 fields"),
        (b'1,"fig,2\n', "never closed.*--quote none"),
        (b'1,"fig,2\n2,"yam",3\n', "not closed.*--quote none"),
        (b'1,"fig,"yam"\n', "not closed.*--quote none"),
        (b"1,f\0g,2\n", "NUL"),
        (b"1,f\xffg,2\n", "not utf-8.*--encoding"),
    ],
)
def test_a_late_fault_is_placed(read, fault, message, tail):
    with pytest.raises(SourceError, match=f"data.csv, line 40,002: .*{message}"):
        read(BIG.replace(b"fig", "é".encode(), 1) + fault + tail)


@pytest.mark.parametrize(("above", "below"), [(b"id,kind,kg\n", b"9,yam,2\n"), (BIG, TAIL)], ids=["small", "big"])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "lines",
    [
        b'1,"nut,5\n2,washer,-6\n3,pipe 3",8\n',
        b'1,",5\n2,",6\n',
        b'"1,nut,5\n\n2,washer,6\n3",pipe,8\n',
        b'1,nut,"5\n2,washer\n3,bolt,1\n4,pipe,8"\n',
    ],
    ids=["inches", "ditto marks", "first column", "last column"],
)
def test_stray_quotes_swallow_no_rows(read, above, below, ending, lines):
    content = (above + lines + below).replace(b"\n", ending)
    others = above.count(b"\n") - 1 + below.count(b"\n")
    with pytest.raises(SourceError, match=r"a quote joins the lines.*--quote none.*--quote '\"'"):
        read(content)
    assert len(rows(read(content, quote="", ragged_rows="keep"))) == others + len(
        lines.replace(b"\n\n", b"\n").splitlines()
    )
    assert len(rows(read(content, quote='"'))) == others + 1


@pytest.mark.parametrize(
    "content", [b'name,town\nAl,"Ash\nBo,Elm\nCy,Oak"\nDi,Fir\n', b'id,"kind,kg\n1,fig,4\n2,3",5\n3,yam,6\n4,yam,7\n']
)
def test_stray_quotes_among_words_or_in_the_header_are_refused(read, content):
    with pytest.raises(SourceError, match="a quote joins the lines"):
        read(content)


@pytest.mark.parametrize(
    "row",
    [
        ("1", "1 Elm Row\nLeeds, UK"),
        ("Al", "1 Elm Row\nLeeds, UK"),
        ("Lee, Al\nLeeds", "42"),
        ("1", "1 Elm Row, Flat 2\nLeeds, UK", "42"),
        ("two\nlines",),
    ],
)
def test_an_address_of_several_lines_is_one_value(read, row):
    written = io.StringIO()
    csv.writer(written).writerows([["id", "name", "zip"][: len(row)], row, row, row])
    assert rows(read(written.getvalue().encode())) == [row] * 3


def test_stray_quotes_in_the_only_column_are_refused(read):
    with pytest.raises(SourceError, match="a quote joins the lines"):
        read(b'item\nbolt\n"nut\nwasher\npipe 3"\nnail\n')


def test_one_bad_byte_does_not_garble_utf8(read):
    with pytest.raises(SourceError, match="--encoding"):
        read("id,shop\n1,café\n2,crème\n".encode() + b"3,caf\xe9\n")


def test_a_quote_left_open_in_the_header_swallows_no_rows(read):
    with pytest.raises(SourceError, match=r"line 1: .*never closed"):
        read(b'id,"kind\n1,fig\n2,yam\n')


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_blank_lines_at_the_end_are_no_rows_in_any_query(read, ending):
    frame = read((BIG + b"\n\n").replace(b"\n", ending)).frame
    assert frame.select(pl.len()).collect().item() == MANY
    assert frame.filter(pl.col("kg").is_null()).collect().is_empty()
    assert frame.tail(1).collect().rows() == [(str(MANY - 1), "fig", "1.5")]


def test_blank_rows_far_down_are_skipped_and_counted(read):
    table = read(BIG + b",,\n\n" + TAIL + b"\n")
    assert len(rows(table)) == MANY + 5000
    assert "skipped 3 rows with no value" in table.notes


@pytest.mark.parametrize("content", [b"", b"\n\n", b" \n", b",,\n,,\n", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_an_empty_file_is_refused(read, content):
    with pytest.raises(SourceError, match="is empty"):
        read(content)


@pytest.mark.parametrize("size", [40, 500, 500_000])
def test_binary_junk_is_refused(read, size):
    with pytest.raises(SourceError, match="text"):
        read(random.Random(size).randbytes(size))


@pytest.mark.parametrize("filler", [b"x", b"one of many lines\n"], ids=["one line", "many lines"])
def test_an_endless_row_is_refused(read, filler):
    with pytest.raises(SourceError, match=r"line 3: .*limit"):
        read(b'a,b\n1,2\n3,"' + filler * (text.MAX_ROW_BYTES // len(filler) * 9 // 8))


def test_a_long_field_is_kept(read):
    long = "a line\n" * 150_000
    assert rows(read(f'a,b\n1,"{long}"\n2,x\n'.encode())) == [("1", long), ("2", "x")]


@pytest.mark.parametrize(
    "options",
    [{"separator": "||"}, {"separator": '"'}, {"encoding": "klingon"}, {"skip_lines": -1}, {"date_order": "us"}],
)
def test_an_impossible_option_is_refused(options):
    with pytest.raises(SourceError, match=next(iter(options))):
        ReadOptions(**options)


@settings(max_examples=150)
@given(
    table=st.lists(st.lists(st.text('aé,"\n\r ', max_size=4), min_size=3, max_size=3), max_size=25),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-16"]),
    block=st.integers(1, 60),
    numpy_from=st.sampled_from([0, regular.NUMPY_FROM_BYTES]),
)
def test_rows_survive_wherever_the_blocks_end(tmp_path_factory, table, quoting, encoding, block, numpy_from):
    table = [*table, ["last", "row", "here"]]  # stray spaces at the very end would be no row
    written = io.StringIO()
    csv.writer(written, quoting=quoting).writerows([["a", "b", "c"], *table])
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_bytes(written.getvalue().encode(encoding))
    options = ReadOptions(
        separator=",", quote='"', encoding=encoding, skip_lines=0, header_rows=1, skip_footer=0, skip_spaces=False
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_BYTES", block)
        patch.setattr(regular, "NUMPY_FROM_BYTES", numpy_from)
        patch.setattr(text, "TAIL_BYTES", 4)
        found = rows(delimited.read(path, "data.csv", options))
    assert found == [tuple(field or None for field in row) for row in table if any(row)]


@pytest.mark.parametrize("above", ["", "\ufeff", "A title\n\n"])
@pytest.mark.parametrize("rest", ["", "3,fig\n\n4,yam\n", "3,fig\n" * MANY], ids=["short", "untidy", "long"])
def test_a_byte_order_mark_in_the_first_value_is_kept_like_any_other(tmp_path, above, rest):
    (path := tmp_path / "joined.csv").write_bytes(f"{above}id,kind\n\ufeff1,fig\n\ufeff2,yam\n{rest}".encode())
    found = rows(delimited.read(path, "joined.csv", ReadOptions(skip_lines=above.count("\n"), header_rows=1)))
    assert found[:2] == [("\ufeff1", "fig"), ("\ufeff2", "yam")]
    assert len(found) == 2 + len(rest.split())


@settings(max_examples=500)
@given(
    st.lists(
        st.lists(st.sampled_from(['"', '""', '"a"', '"a,"', ",", ",", "a" * 31, "\r", "\r\n"]), max_size=6), max_size=6
    )
)
def test_bitmaps_pass_no_block_that_the_plain_proof_would_not(lines):
    block = "".join("".join(line) + "\n" for line in lines).encode()
    plain = regular.RegularRows(TextDialect(","), 2, 2, 0, checks_stray_quotes=True)
    if (count := bitmaps.count_lines_as_rows(block, ord(","), 1)) is not None:
        assert plain.count(block) in ((count, count), None if b"\r" in block else ())
        assert [len(row) for row in csv.reader(io.StringIO(block.decode(), newline=""), strict=True)] == [2] * count


def test_bitmaps_follow_quotes_across_their_words():
    block = b'"' + b"a," * 100 + b'""x",2\r\n'
    assert [bitmaps.count_lines_as_rows(each * 3, ord(","), 1) for each in (block, block[1:])] == [3, None]


@pytest.mark.parametrize(("last", "is_copied"), [("fig", False), ("pâté", True)])
def test_a_code_page_costs_a_copy_only_if_the_rows_use_it(tmp_path, last, is_copied):
    lines = ["Relevé exporté", "", "numéro,kind", *["1,yam"] * MANY, f"2,{last}", ""]
    (path := tmp_path / "t.csv").write_bytes("\n".join(lines).encode("cp1252"))
    table = delimited.read(path, "t.csv", ReadOptions())
    assert (table.columns, len(rows(table)), rows(table)[-1]) == (["numéro", "kind"], MANY + 1, ("2", last))
    assert (str(path) not in table.frame.explain()) == is_copied
