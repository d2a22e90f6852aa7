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
    """Return the value that a case takes from each `parametrize` of its test. Cases share the very objects."""
    test, choices = item.nodeid.partition("[")[0], set()
    for mark in item.iter_markers("parametrize"):
        names = mark.args[0].split(",") if isinstance(mark.args[0], str) else mark.args[0]
        choices.add((test, *((name, id(item.callspec.params[name.strip()])) for name in names)))
    return choices
