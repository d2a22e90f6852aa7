"""One detection of the encoding serves data and rulesets."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqdl.common.charsets import decode
from dqdl.sources.reader import read
from dqdl.sources.table import Caveat
from dqdl.validation import load, parse
from tests.sources.helpers import refusal, values, write

WORDS = [
    *(("cp1252", [word]) for word in ("£5", "Crème", "Café €1", "Größe", "µg/m³", "12,50\xa0€", "“café”", "OPERAÇÕES")),
    ("cp1251", ["Москва", "Казань"]),
    ("cp1250", ["Łukasz Żółć", "Świętosław Gęś", "Małgorzata Wiśniewska"]),
    ("cp1254", ["Şişli", "Çağrı Öztürk", "Iğdır"]),
    ("koi8-u", ["Иван Петров", "Анна Сидорова"]),
    ("cp866", ["Иван Петров", "Анна Сидорова"]),
    ("euc_jis_2004", ["山田太郎", "すずき はなこ"]),
    ("cp1253", ["Αθήνα", "Πάτρα"]),
    ("cp1255", ["ירושלים", "חיפה"]),
    ("cp1256", ["القاهرة", "دبي"]),
    ("cp874", ["กรุงเทพ", "เชียงใหม่"]),
    ("cp932", ["東京", "大阪府", "山田太郎"]),
    ("cp949", ["서울", "부산", "김민수"]),
    ("gb18030", ["北京", "上海市", "产品名称"]),
    ("utf-16", ["Łódź"]),
]


@pytest.mark.parametrize(("encoding", "words"), WORDS)
@pytest.mark.parametrize("rows", [1, 50])
def test_data_is_read_rightly_and_its_encoding_is_told(tmp_path, encoding, words, rows):
    column = words * rows
    text = "id,n\n" + "".join(f'{at},"{word}"\n' for at, word in enumerate(column))
    records = json.dumps([{"n": word} for word in column], ensure_ascii=False)
    for name, content in (("t.csv", text), ("t.json", records)):
        path = write(tmp_path / name, content.encode(encoding))
        assert values(path)["n"] == column
        assert any(isinstance(note, Caveat) and encoding in note for note in read(path).notes)
        assert not any(isinstance(note, Caveat) for note in read(path, encoding=encoding).notes)


@pytest.mark.parametrize(("encoding", "words"), WORDS)
def test_a_ruleset_is_read_as_data_is(tmp_path, encoding, words):
    text = f'Rules = [ColumnValues "n" in {json.dumps(words, ensure_ascii=False)}]'
    assert load(write(tmp_path / "r.dqdl", text.encode(encoding))) == parse(text)


@given(st.text(st.characters(min_codepoint=9, exclude_categories=["Cs"])))
def test_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize(
    "content",
    [
        "id,town\n1,Москва\n2,Казань\n3,".encode() + "Пермь".encode()[:-1] + b"\n4,x\n",
        b"id,shop\n1,caf\xe9\n" + b"2,plain\n" * 100_000 + "3,café\n".encode(),
    ],
    ids=["a letter cut in two", "UTF-8 far below"],
)
def test_a_mixture_is_refused(tmp_path, content):
    assert "--encoding" in refusal(write(tmp_path / "t.csv", content))


def cities(path, encoding, *names):
    return write(path, ("id,city\n" + "".join(f"1,{name}\n" for name in names)).encode(encoding))


@pytest.mark.parametrize(
    ("encoding", "long", "short"), [("cp1251", "Москва", "Ош"), ("cp1250", "Świętosław Małgorzata Wiśniewska", "Łask")]
)
def test_a_file_that_proves_no_encoding_follows_the_others(tmp_path, encoding, long, short):
    for place, names in enumerate([[short], [short], [long], ["Rome"]]):
        cities(tmp_path / f"{place}.csv", encoding, *names)
    cities(tmp_path / "4.csv", "utf-8", short)
    assert values(tmp_path)["city"] == [short, short, long, "Rome", short]


def test_a_file_that_proves_its_encoding_keeps_it(tmp_path):
    files = [("cp1251", "Москва"), ("cp1251", "Казань"), ("cp1252", "Orléans"), ("cp1255", "ירושלים")]
    for place, (encoding, name) in enumerate(files):
        cities(tmp_path / f"{place}.csv", encoding, name)
    assert values(tmp_path)["city"] == [name for _, name in files]
