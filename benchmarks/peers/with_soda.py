"""core.dqdl in SodaCL, on a PostgreSQL table: `with_soda.py URI TABLE`. Prints one verdict per rule, in order."""

import json
import sys
import tempfile
from urllib.parse import unquote, urlsplit

from soda.common.config_helper import ConfigHelper

REQUIRED = ["order_id", "order_ref", "customer_id", "email", "order_date", "created_at"]


def valid(column: str, **tests: object) -> tuple[str, dict]:
    return f"invalid_count({column}) = 0", {name.replace("_", " "): value for name, value in tests.items()}


CHECKS = [
    ("row_count > 0", {}),
    *((f"missing_count({column}) = 0", {}) for column in REQUIRED),
    ("missing_percent(discount) < 40", {}),
    ("missing_percent(weight_kg) < 5", {}),
    ("duplicate_count(order_id) = 0", {}),
    ("duplicate_count(order_ref) = 0", {}),
    ("min(order_id) > 0", {}),
    valid("quantity", valid_min=1, valid_max=50),
    ("min(amount) > 0", {}),
    ("max(amount) <= 10000", {}),
    valid("status", valid_values=["pending", "shipped", "delivered", "cancelled", "returned"]),
    valid("currency", valid_values=["USD", "EUR", "GBP", "JPY", "CAD"]),
    valid("email", valid_regex="^[a-z0-9.]+@[a-z0-9.]+[.][a-z]+$"),
    valid("sku", valid_regex="^SKU-[0-9]{5}$"),
    valid("country", valid_length=2),
    valid("order_ref", valid_length=20),
    ("avg(amount) between 60 and 90", {}),
    ("avg(discount) between 0.2 and 0.3", {}),
    ("stddev_pop(amount) between 50 and 100", {}),
    ("stddev_pop(weight_kg) between 1 and 2.5", {}),
]


def main() -> None:
    # Telemetry is set up as the scan's module is imported, so it is turned off first.
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as settings:
        print("send_anonymous_usage_stats: false\nuser_cookie_id: none", file=settings, flush=True)
        assert ConfigHelper(settings.name).send_anonymous_usage_stats is False
    from soda.scan import Scan

    uri, scan = urlsplit(sys.argv[1]), Scan()
    login = {"username": uri.username, "password": unquote(uri.password or ""), "database": uri.path[1:]}
    source = {"type": "postgres", "host": uri.hostname, "port": str(uri.port or 5432), "schema": "public", **login}
    checks = [{check: {"name": str(at), "samples limit": 0, **more}} for at, (check, more) in enumerate(CHECKS)]
    scan.set_data_source_name("bench")
    scan.add_configuration_yaml_str(json.dumps({"data_source bench": source}))
    scan.add_sodacl_yaml_str(json.dumps({f"checks for {sys.argv[2]}": checks}))
    scan.execute()
    scan.assert_no_error_logs()
    outcomes = {int(check["name"]): check["outcome"].upper() for check in scan.get_scan_results()["checks"]}
    print(json.dumps({"verdicts": [outcomes[at] for at in range(len(CHECKS))]}))


if __name__ == "__main__":
    main()
