"""How a Glue script's sources are read, which needs no Spark."""

import pytest

from catalog_adapter.crawler.crawl import crawl
from catalog_adapter.glue_scripts.environment import Buckets, Environment
from catalog_adapter.glue_scripts.sources import from_catalog, from_files
from dqdl.errors import SourceError
from dqdl_cli.main import main
from tests.helpers import write

ROWS = "id,shop,total\n" + "".join(f"{each},Oslo,5\n" for each in range(20))


@pytest.mark.parametrize("way", ["files", "catalog"])
def test_the_advice_on_a_short_row_can_be_followed(tmp_path, capsys, way):
    def rows(**settings):
        environment = Environment(Buckets({"s3://raw": tmp_path / "orders"}, real_s3=False), "job", **settings)
        if way == "catalog":
            return from_catalog(environment, "raw", "orders", [], "").collect().height
        return from_files(environment, {"paths": ["s3://raw/"]}, "csv", {"withHeader": True}, "").collect().height

    write(tmp_path, "orders/a.csv", ROWS)
    crawl(Environment(Buckets({}, real_s3=False), "job").catalog, str(tmp_path / "orders"), database="raw")
    write(tmp_path, "orders/a.csv", f"{ROWS}20,Bern\n21,Bern,7\n")
    with pytest.raises(SourceError, match="--ragged-rows keep") as raised:
        rows()
    assert ('the format option "separator"' if way == "files" else "a catalog table's --separator") in str(raised.value)
    assert (rows(ragged_rows="keep"), rows(ragged_rows="skip")) == (22, 21)
    assert main(["glue-script", "--ragged-rows", "keep", "missing.py"]) == 2
    assert "missing.py is not a file" in capsys.readouterr().err
