import json
import re
import shlex
import subprocess
import tomllib
import zipfile
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import polars as pl
import pytest
from packaging.requirements import Requirement

from dqdl_cli.commands.init import FIRST_STEPS
from tests.helpers import write

ROOT = Path(__file__).parents[2]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
EXTRAS = {
    name: each for name, each in SETTINGS["project"]["optional-dependencies"].items() if name not in ("all", "dev")
}
ROWS = pl.DataFrame({"id": [1, 2, 2]})
RULES = 'Rules = [RowCount = 3, IsUnique "id", CustomSql "select max(id) from primary" = 2]'


def test_the_wheel_has_every_file_of_the_packages_and_no_other(wheel):
    packages = SETTINGS["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    files = {path for package in packages for path in (ROOT / package).rglob("*") if path.is_file()}
    with zipfile.ZipFile(wheel) as archive:
        shipped = {ROOT / name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == {path for path in files if "__pycache__" not in path.parts}


def test_all_has_every_extra_and_never_asks_an_index_for_our_own_name(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (metadata,) = (archive.read(name).decode() for name in archive.namelist() if name.endswith("/METADATA"))
    required = [
        Requirement(line.partition(":")[2]) for line in metadata.splitlines() if line.startswith("Requires-Dist:")
    ]
    assert not [each for each in required if each.name.startswith("dqdl")]
    in_all = {each.name for each in required if each.marker and each.marker.evaluate({"extra": "all"})}
    assert in_all == {Requirement(each).name for extra in EXTRAS.values() for each in extra}


def test_with_no_extras_and_beside_a_users_own_packages(installed):
    environment = installed()
    for name in ("reports", "recommender"):
        write(Path(), f"{name}/__init__.py", "OWNER = 'the user'")
    commands = [
        *FIRST_STEPS,
        "dqdl check example.orders --rules orders.dqdl --html check.html --rows rows.parquet",
        "dqdl profile example.customers --html profile.html",
        "dqdl recommend-rules example.customers --save",
        "dqdl lint --strict orders.dqdl",
        "dqdl report --html site",
        "dqdl scheduler next workflow.yaml",
        "dqdl completion bash",
        "dqdl --version",
    ]
    for command in commands:
        environment.run(*shlex.split(command), PYTHONPATH=str(Path.cwd()))
    loaded = environment.run("dqdl", "query", "select count(*) as n from example.loaded", "--format", "json")
    assert json.loads(loaded) == [{"n": 200}]
    assert all("<html" in Path(page).read_text("utf-8") for page in ("check.html", "profile.html", "site/index.html"))
    script = (
        "import dqdl, reports; print(dqdl.evaluate('data/orders', 'Rules = [RowCount = 200]').passed, reports.OWNER)"
    )
    assert environment.run("python", "-c", script) == "True the user\n"


# Each of these stores ROWS where only its extra can read them, and gives the arguments that name them.


def aws(request):
    bucket = request.getfixturevalue("bucket")
    bucket.put_object(Key="rows.csv", Body=ROWS.write_csv().encode())
    return [f"s3://{bucket.name}/rows.csv"]


def delta(_):
    ROWS.write_delta("rows")
    return ["rows"]


def formats(_):
    ROWS.write_avro("rows.avro", compression="snappy")
    ROWS.write_excel("rows.xlsx")
    write(Path(), "rows.xml", "<rows><row><id>1</id></row><row><id>2</id></row><row><id>2</id></row></rows>")
    return ["rows.avro", "--ref", "book=rows.xlsx", "--ref", "markup=rows.xml"]


def iceberg(_):
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("test", uri="sqlite:///:memory:", warehouse=Path.cwd().as_uri())
    catalog.create_namespace("lake")
    catalog.create_table("lake.rows", ROWS.to_arrow().schema, Path("rows").resolve().as_uri()).append(ROWS.to_arrow())
    return ["rows"]


def mysql(request):
    return _in_database(request.getfixturevalue("mariadb"))


def postgres(request):
    return _in_database(request.getfixturevalue("postgres"))


def spark(_):
    ROWS.write_parquet("rows.parquet")
    return ["rows.parquet", "--engine", "spark"]


def _in_database(server):
    server.execute("drop table if exists packaged", "create table packaged (id int)")
    server.execute("insert into packaged values (1), (2), (2)")
    return [server.uri("packaged")]


STORES = {store.__name__: store for store in (aws, delta, formats, iceberg, mysql, postgres, spark)}


def check(environment, data, status):
    return environment.run("dqdl", "check", *data, "--rules", write(Path(), "rows.dqdl", RULES), status=status)


@pytest.mark.parametrize("extra", STORES)
def test_an_extra_alone_is_enough(installed, extra, request):
    environment = installed(extra)
    assert "2 passed, 1 failed (3 rows" in check(environment, STORES[extra](request), status=1)


def test_the_console_extra_alone_serves_the_pages(installed):
    environment = installed("console")
    environment.run("dqdl", "workflow", "run", "workflow.yaml")
    environment.run("python", "-c", "import dqdl_console.language_server")
    with subprocess.Popen([environment.folder / "bin/dqdl", "console"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
            home = browser.open(address).read().decode()
            files = re.findall(r'(?:src|href)="(/[^"]+\.(?:js|css))"', home)
            assert len(files) >= 3
            assert all(browser.open(urljoin(address, each)).read() for each in files)
            assert "orders" in browser.open(urljoin(address, "/tables")).read().decode()
        finally:
            server.terminate()


@pytest.mark.parametrize("installed", ["wheel"], indirect=True)
def test_a_missing_extra_names_its_packages_and_they_mend_it(installed, request, monkeypatch):
    environment, project, hints, data = installed(), Path.cwd(), {}, {}
    for extra in STORES:
        (project / extra).mkdir()
        monkeypatch.chdir(project / extra)
        data[extra] = STORES[extra](request)
        hints[extra] = shlex.split(check(environment, data[extra], 2).partition(f"{extra} extra: pip install ")[2])
    hints["console"] = shlex.split(environment.run("dqdl", "console", status=2).partition("extra: pip install ")[2])
    assert hints == EXTRAS
    monkeypatch.chdir(project / "formats")
    environment.install(*hints["formats"])
    assert "2 passed, 1 failed (3 rows" in check(environment, data["formats"], status=1)
