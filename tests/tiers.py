"""Which tests `make test` leaves to `make test-soak`. CI runs both."""

from hypothesis import is_hypothesis_test

SERVER_FIXTURES = {"postgres", "mariadb", "server", "moto_endpoint", "browser", "firefox", "spark"}
SERVER_NAMES = {"postgres", "mariadb", "s3", "glue"}


def needs_server(item):
    """A test that takes its server by `getfixturevalue` names it in a parameter."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    named = {each.split(" ")[0] for each in parameters if isinstance(each, str)}
    return bool(named & SERVER_NAMES or SERVER_FIXTURES & set(item.fixturenames))


def exhaustive(items):
    """Yield the tests that search at random, and the cases of a cross product that bring no value of their own."""
    tried = set()
    for item in items:
        if item.get_closest_marker("server") or item.get_closest_marker("soak"):
            continue
        choices = _choices(item)
        if is_hypothesis_test(item.obj) or (len(choices) > 1 and choices <= tried):
            yield item
        tried |= choices


def _choices(item):
    """Return the value that a case takes from each `parametrize` and each fixture. Cases share the very objects."""
    values = item.callspec.params if hasattr(item, "callspec") else {}
    marked = [mark.args[0] for mark in item.iter_markers("parametrize")]
    groups = [[name.strip() for name in (each.split(",") if isinstance(each, str) else each)] for each in marked]
    groups += [[name] for name in values if not any(name in group for group in groups)]
    test = item.nodeid.partition("[")[0]
    return {(test, *((name, id(values[name])) for name in group)) for group in groups}
