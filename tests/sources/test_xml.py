import pytest

from dqdl.sources.formats import xml
from dqdl.sources.reader import read
from tests.sources.helpers import refusal, values, write

SHOP = """<?xml version="1.0" encoding="{}"?>
<!DOCTYPE shop [<!ENTITY co "Smith &amp; Co">]>
<s:shop xmlns:s="urn:shop" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
  <s:title>Orders</s:title>
  <s:orders>
    <s:order id="1"><zip>00501</zip><who>Zoë <!-- sic -->of &co;</who><cost>1.5</cost></s:order>
    <s:order id="2"><zip xsi:nil="true"/><who><![CDATA[<b>]]></who><cost>
      2.5
    </cost></s:order>
    <s:order id="3"/>
  </s:orders>
</s:shop>
"""


@pytest.mark.parametrize(("encoding", "line_end"), [("UTF-8", "\n"), ("UTF-16", "\r\n"), ("windows-1252", "\r\n")])
def test_rows_by_tag(tmp_path, encoding, line_end):
    path = write(tmp_path / "t.xml", SHOP.format(encoding).replace("\n", line_end).encode(encoding))
    assert values(path, row_tag="order") == {
        "id": [1, 2, 3],
        "zip": ["00501", None, None],
        "who": ["Zoë of Smith & Co", "<b>", None],
        "cost": [1.5, 2.5, None],
    }
    assert read(path, row_tag="s:order").text_columns == {"id", "zip", "who", "cost"}


def test_nesting_repeats_and_attributes_have_one_shape_in_every_row(tmp_path):
    content = """<rows>
      <row id="a"><id>1</id><tag>x</tag><price>3</price><row>inner</row></row>
      <row><tag>y</tag><tag>z</tag><price unit="EUR">4</price>loose</row>
    </rows>"""
    assert values(write(tmp_path / "t.xml", content)) == {
        "_id": ["a", None],
        "id": [1, None],
        "tag": [["x"], ["y", "z"]],
        "price": [{"_VALUE": "3", "unit": None}, {"_VALUE": "4", "unit": "EUR"}],
        "row": ["inner", None],
        "_VALUE": [None, "loose"],
    }


def test_one_row_or_none(tmp_path):
    assert values(write(tmp_path / "one.xml", "<rows><row><a>1</a></row></rows>")) == {"a": [1]}
    assert read(write(tmp_path / "none.xml", "<rows/>"), row_tag="row").frame.collect().height == 0


def test_a_record_is_not_swapped_for_its_children(tmp_path):
    path = write(tmp_path / "t.xml", '<order id="1" total="-5"><line total="2"/><line total="3"/></order>')
    assert "--row-tag order" in refusal(path)
    assert "--row-tag line" in refusal(path)
    assert values(path, row_tag="order")["total"] == [-5]
    assert values(write(tmp_path / "t.xml", '<order id="1" total="-5"/>'))["total"] == [-5]
    assert values(write(tmp_path / "t.xml", '<rows count="1" version="2"><row n="4"/></rows>')) == {"n": [4]}


LAUGHS = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (SHOP.format("UTF-8"), {}, '--row-tag (row_tag=...); it has "title", "orders", "order"'),
        ("<a><rows><row n='1'/><row n='2'/></rows></a>", {}, "name the element of a row"),
        (SHOP.format("UTF-8"), {"row_tag": "Order"}, "there is no <Order> element"),
        ("<rows><row><a>1</a></row>\n<row><a>2</b></row></rows>", {}, "line 2"),
        (f'<!DOCTYPE r [<!ENTITY e0 "ha">{LAUGHS}]><r><row><a>&e9;</a></row></r>', {}, "past a limit"),
        (f'<!DOCTYPE r [<!ENTITY e "{"x" * 50_000}">]><r>{"<row><a>&e;</a></row>" * 9000}</r>', {}, "past a limit"),
        ("<r><row>" + "<a>" * 5000, {}, "past a limit"),
        ("<r><row>" + "<a>" * 150 + "x" + "</a>" * 150 + "</row></r>", {}, "nested deeper than the limit"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_bad_xml_is_refused(tmp_path, content, options, message):
    assert message in refusal(write(tmp_path / "t.xml", content), **options)


def test_an_endless_row_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(xml, "MAX_ROW_ELEMENTS", 10)
    assert len(values(write(tmp_path / "t.xml", f"<r>{'<row><a/></row>' * 20}</r>"))["a"]) == 20
    assert values(write(tmp_path / "t.xml", f"<r><row>{'<a>1</a>' * 9}</row></r>"), row_tag="row") == {"a": [["1"] * 9]}
    assert "more elements than" in refusal(write(tmp_path / "t.xml", f"<r><row>{'<a/>' * 20}"), row_tag="row")


def test_an_entity_cannot_read_another_file(tmp_path):
    other = write(tmp_path / "other.txt", "private")
    content = f'<!DOCTYPE r [<!ENTITY e SYSTEM "{other.as_uri()}">]><r><row><a>&e;</a></row></r>'
    assert "Entity 'e' not defined" in refusal(write(tmp_path / "t.xml", content))


def test_one_rows_repeat_does_not_fill_the_empty_elements_of_others(tmp_path):
    rows = '<p><id src="a">1</id><m/></p><p><id>2</id><m>a</m><m>b</m></p>'
    path = write(tmp_path / "t.xml", f"<people>{rows}</people>")
    assert values(path)["m"] == [None, ["a", "b"]]
    assert [note.rpartition(" ")[2] for note in read(path).notes[1:]] == ['"m"', '"id._VALUE"']
