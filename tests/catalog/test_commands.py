import csv
import io
import json
import re
import shlex
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from catalog_adapter import open_catalog
from dqdl_cli.commands import query
from dqdl_cli.listings import as_csv
from tests.catalog.helpers import lake

MODULES_AFTER = "import sys; from dqdl_cli.main import main; main(sys.argv[1:]); print(*sys.modules)"


@pytest.fixture
def shop(command):
    orders = {f"orders/d={n}/a.csv": f"id,who\n{n},{n}\n" for n in (1, 2)}
    lake(orders | {"people/a.csv": "key,name,age\n1,=cmd(),3\n3,\x1b[2Jx,4\n"})
    assert command("catalog", "crawl", "lake", "--database", "raw")[0] == 0


def rules(text):
    Path("r.dqdl").write_text(f"Rules = [{text}]")
    return "r.dqdl"


def test_show_has_the_shape_of_glues_table_and_the_latest_verdict(command, shop):
    import botocore.session
    from botocore.validate import validate_parameters

    assert command("check", "raw.orders", "--rules", rules("RowCount = 2, RowCount = 3"))[0] == 1
    shown = json.loads(command("catalog", "show", "RAW.orders", "--format", "json")[1])
    assert json.loads(command("catalog", "list", "--format", "json")[1])[0] == shown
    latest = shown.pop("LatestCheck")
    assert (latest["Passed"], latest["Score"], shown["PartitionKeys"]) == (
        False,
        0.5,
        [{"Name": "d", "Type": "string"}],
    )
    validate_parameters(shown, botocore.session.get_session().get_service_model("glue").shape_for("Table"))
    assert re.search(r"raw.orders +csv +2 +failed +50%", command("catalog")[1])


@pytest.mark.parametrize("data", ["raw.orders", "lake/orders"])
def test_rules_and_references_name_tables(command, shop, data):
    text = """ReferentialIntegrity "who" "people.key" = 0.5, RowCountMatch "raw.people" = 1,
        CustomSql "select count(*) from primary o join RAW.people p on o.who = p.key" = 1,
        RowCount = 1 where "who in (select key from raw.people)" """
    assert command("check", data, "--rules", rules(text), "--ref", "people=raw.people")[0] == 0
    assert command("lint", "r.dqdl", "--data", data, "--ref", "people=raw.people")[0] == 0
    status, out, _ = command("check", data, "--rules", rules('RowCount = 2, CustomSql "select 1 from raw.no" = 1'))
    assert (status, "1 passed, 0 failed, 1 could not run" in out) == (1, True)


@pytest.mark.parametrize(
    "rule",
    [
        'ReferentialIntegrity "who" "raw.people.key" = 0.5',
        'ReferentialIntegrity "who" "raw.people.{key}" = 0.5',
        'AggregateMatch "sum(who)" "sum(raw.people.key)" = 0.75',
    ],
)
def test_a_table_may_be_named_before_its_column(command, shop, rule):
    assert command("check", "raw.orders", "--rules", rules(rule))[0] == 0


def test_saved_rules_are_replaced_only_on_request(command, shop):
    assert command("catalog", "rules", "raw.orders", "--save", rules("RowCount = 3"))[0] == 0
    assert command("recommend-rules", "raw.orders", "--save")[0] == 2
    assert command("catalog", "rules", "raw.orders")[1] == "Rules = [RowCount = 3]\n"
    assert command("check", "raw.orders")[0] == 1
    assert command("recommend-rules", "raw.orders", "--save", "--force")[0] == 0
    assert command("check", "raw.orders")[0] == 0
    assert command("catalog", "rules", "raw.orders", "--drop")[0] == 0
    assert "no saved ruleset" in command("check", "raw.orders")[2]


def test_the_page_of_a_check_tells_how_to_repeat_it(command, shop):
    command("catalog", "rules", "raw.orders", "--save", rules("RowCount = 1"))
    assert command("check", "raw.orders", "--partition", "d=1", "--html", "page.html")[0] == 0
    assert "dqdl check raw.orders --partition d=1 --now" in Path("page.html").read_text()


def test_the_checks_of_one_days_partition_after_another_share_a_history(command):
    lake({f"sales/day=2025-03-0{day}/a.csv": "id,total\n" + "1,2\n" * rows for day, rows in ((1, 3), (2, 1))})
    command("catalog", "crawl", "lake", "--database", "raw")
    check = ("check", "raw.sales", "--rules", rules("RowCount >= last()"), "--partition")
    assert 'the first run of the dataset "raw.sales[day=*]"' in command(*check, "day=2025-03-01")[1]
    status, output, _ = command(*check, "day = '2025-03-02'")
    assert (status, "observed 1, expected >= 3" in output) == (1, True)


def test_a_name_that_is_also_a_path_is_refused(command, shop):
    Path("raw.orders").write_text("a,b\n1,2\n")
    for words in (
        ["profile", "raw.orders"],
        ["check", "raw.people", "--rules", rules("RowCount = 1"), "--ref", "o=raw.orders"],
    ):
        status, _, err = command(*words)
        assert (status, "both a path here and a table" in err) == (2, True)
    assert command("check", "./raw.orders", "--rules", "r.dqdl")[0] == 0


def test_a_plain_check_pays_nothing_for_the_catalog(embedded):
    Path("t.csv").write_text("a,b\n1,2\n")
    words = [sys.executable, "-c", MODULES_AFTER, "check", "t.csv", "--rules", rules("RowCount = 1")]
    modules = subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()
    assert "polars" in modules
    assert not {"sqlite3", "boto3", "catalog_adapter.catalog.base"} & set(modules)
    assert not embedded.workspace.path.exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check raw.order --rules r.dqdl", 'did you mean "orders"'),
        ("check gone.csv --rules r.dqdl", "gone.csv does not exist\n"),
        ("check lake/orders", "--rules"),
        ("check lake/orders --rules r.dqdl --partition d=1", "--partition needs a table"),
        ("check raw.orders --rules r.dqdl --partition d=9", "no partition"),
        ("check raw.people --rules r.dqdl --partition d=1", "no partition keys"),
        ("recommend-rules lake/orders --save", "--save needs a table"),
        ("catalog crawl 'lake/*'", "not a glob"),
        ("catalog crawl lake --database 'a b'", "the name of a database"),
        ("catalog crawl lake --table-level 0", "1 or more"),
        ("catalog crawl https://127.0.0.1/x", "only a whole PostgreSQL"),
        ("catalog show orders", "DATABASE.TABLE"),
        ("catalog list --catalog hive", '"embedded", "glue"'),
        ("catalog define raw.orders lake", "exists already"),
        ("catalog define raw.t lake/people --column key", "NAME:TYPE"),
        ("catalog define raw.t gs://lake/t --column id:int --input-format csv", "the location of a table is"),
        ("catalog define raw.t 'host=db password=x' --column id:int --input-format csv", "stores no password"),
        ("catalog edit raw.orders --location https://127.0.0.1/x?sig=1", "the location of a table is"),
        ("catalog edit raw.orders --type id=itn", "unknown type"),
        ("catalog edit raw.orders --rename idd=x", 'did you mean "id"'),
        ("catalog edit raw.orders --rename id=who", "two columns"),
        ("catalog edit raw.orders --rename id=", "needs a name"),
        ("catalog drop raw", "still has tables"),
        ("catalog disconnect shop", 'no connection "shop"'),
        ("query 'select * from orders'", "write raw.orders"),
        ("query 'select nope from raw.orders'", "nope"),
        ("query 'drop table raw.orders'", "must be a query"),
        ("query \"select * from read_csv('r.dqdl')\"", "table function"),
    ],
)
def test_a_mistake_gets_a_message(command, shop, line, message):
    rules("RowCount > 0")
    status, out, err = command(*shlex.split(line))
    assert (status, out) == (2, "")
    assert message in err
    assert "Traceback" not in err


def test_a_table_by_hand_from_start_to_end(command, glue):
    lake({"d=1/a.txt": "1|2\n"})
    in_glue = ["catalog", "--catalog", "glue"]
    assert command(*in_glue, "database", "raw", "--description", "As it arrives")[0] == 0
    assert command(*in_glue, "define", "raw.t", "lake", "--column", "a:int", "--column", "b decimal(3,1)")[0] == 0
    assert command(*in_glue, "edit", "raw.t", "--rename", "a=id", "--comment", "id=The key")[0] == 0
    assert command(*in_glue, "crawl", "lake", "--database", "raw")[0] == 0
    assert command("query", "from t", "--database=raw", "--catalog=glue", "--format=csv")[1] == "id,b,d\r\n1,2.0,1\r\n"
    assert "+ id int" in command(*in_glue, "versions", "raw.t")[1]
    assert "lake/d=1\n" in command(*in_glue, "partitions", "raw.t")[1]
    assert "As it arrives" in command(*in_glue, "databases")[1]
    assert [command(*in_glue, "drop", name)[0] for name in ("raw.t", "raw")] == [0, 0]
    assert glue.databases() == []


def test_query_as_json_is_exact_and_strict(command, shop):
    sql = """select cast('12345678901234567890.12' as decimal(38,2)) d, cast('NaN' as double) f, date'2024-01-02' day,
        array(1.10) a, named_struct('x', cast('-inf' as double)) s, null n, unhex('0f') b, name,
        cast(0.1 as float) single, interval 90 minutes took from raw.people"""
    out = command("query", sql, "--format", "json")[1]
    assert "\x1b" not in out
    assert json.loads(out, parse_float=Decimal, parse_constant=pytest.fail)[1] == {
        "d": Decimal("12345678901234567890.12"),
        "f": "NaN",
        "day": "2024-01-02",
        "a": [Decimal("1.10")],
        "s": {"x": "-Infinity"},
        "n": None,
        "b": "0f",
        "single": Decimal("0.1"),
        "took": "PT1H30M",
        "name": "\x1b[2Jx",
    }
    assert json.loads(command("query", "select * from raw.people where false", "--format", "json")[1]) == []


def test_query_as_csv_and_text_keeps_text_inert(command, shop, monkeypatch):
    sql = "select name `=a()`, -age n, '' blank from raw.people order by key"
    out = command("query", sql, "--format", "csv")[1]
    assert list(csv.reader(io.StringIO(out))) == [
        ["'=a()", "n", "blank"],
        ["'=cmd()", "-3", ""],
        ["\x1b[2Jx", "-4", ""],
    ]
    assert command("query", sql)[1:] == ('=a()       n  blank\n=cmd()    -3  ""\n\\x1b[2Jx  -4  ""\n', "2 rows\n")
    assert "only the first 1 row" in command("query", sql, "--limit", "1")[2]
    monkeypatch.setattr(query, "is_terminal", lambda stream: True)
    assert "\x1b" not in command("query", sql, "--format", "csv")[1]


def test_the_headings_of_a_listing_are_inert_too():
    assert as_csv(["=cmd()"], [{"=cmd()": "=1+1"}]).split() == ["'=cmd()", "'=1+1"]


def test_an_empty_answer_says_what_it_is(command, shop):
    assert command("query", "select id, who from raw.orders where id > 9") == (0, "id  who\n", "0 rows\n")
    assert command("catalog", "partitions", "raw.people") == (0, "", "the catalog lists no partition of raw.people\n")


def test_a_crawl_says_what_a_bad_file_means_for_checks(command, shop):
    lake({"orders/d=1/cut.parquet": b"PAR1"})
    status, _, err = command("catalog", "crawl", "lake", "--database", "raw")
    assert status == 0
    assert re.fullmatch(r"warning: cannot read .*cut\.parquet.*\n.*cannot be checked until.*--exclude GLOB\n", err)


@pytest.mark.parametrize("making", ["crawl delays --database raw", "define raw.delays delays"])
def test_an_edit_of_the_reading_options_shows_in_the_types(command, making):
    Path("delays").mkdir()
    Path("delays/1.csv").write_text("id,delay,gate\n1,none,4\n2,none,5\n3,7,none\n")
    command("catalog", *making.split())
    command("catalog", "edit", "raw.delays", "--rename", "delay=late", "--type", "gate=string")

    def types():
        return [(each.name, each.type) for each in open_catalog().table("raw.delays").columns]

    status, out, error = command("catalog", "edit", "raw.delays", "--null-value", "none")
    assert (status, error, types()) == (0, "", [("id", "bigint"), ("late", "bigint"), ("gate", "string")])
    assert out.count("bigint") == 2
    command("catalog", "edit", "raw.delays", "--reset")
    assert types()[1] == ("late", "string")
    Path("delays").rename("moved")
    status, _, error = command("catalog", "edit", "raw.delays", "--null-value", "none")
    assert (status, "until the next crawl" in error, types()[1]) == (0, True, ("late", "string"))
    assert open_catalog().table("raw.delays").options.null_values == ("none",)


@pytest.mark.parametrize("making", ["crawl sales --database raw", "define raw.sales sales"])
def test_an_edit_of_the_separator_or_location_shows_in_the_columns(command, making):
    for path, text in {"sales/day=1/1.csv": "id,amount\n1,2.5\n", "new/day=1/1.csv": "id,note\n1,a\n"}.items():
        Path(path).parent.mkdir(parents=True)
        Path(path).write_text(text)

    def edited(*flags):
        assert command("catalog", "edit", "raw.sales", *flags)[::2] == (0, "")
        return [each.name for each in open_catalog().table("raw.sales").all_columns]

    assert command("catalog", *making.split(), "--separator", ";")[0] == 0
    assert edited("--separator", ",") == ["id", "amount", "day"]
    assert edited("--location", "new") == ["id", "note", "day"]
