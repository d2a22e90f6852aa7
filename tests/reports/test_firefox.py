"""The main things that people do with a page, in headless Firefox."""

import os
import shutil
import socket

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

import reports
from tests.reports import scenes

# Whatever is not a file goes to a proxy that is not there.
OFFLINE = {
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": 9,
    "network.proxy.socks_remote_dns": True,
}


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (path := next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no Firefox; .ci/browser installs it")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = str(tmp_path_factory.mktemp("firefox") / "log.txt")
    browser = Marionette("127.0.0.1", port, bin=path, headless=True, gecko_log=log, prefs=OFFLINE)
    browser.start_session()
    yield browser
    browser.cleanup()


def shown(firefox, selector):
    return [each for each in firefox.find_elements(By.CSS_SELECTOR, selector) if each.is_displayed()]


def expect_rules(firefox, *keys):
    wanted = [f"rule-{key}" for key in keys]
    assert Wait(firefox, 30).until(
        lambda _: [each.get_attribute("id") for each in shown(firefox, ".rules > .rule")] == wanted
    )


def test_filters_and_the_open_rule_outlast_back(firefox, tmp_path):
    (path := tmp_path / "report.html").write_text(reports.check_page(scenes.orders()), encoding="utf-8")
    firefox.navigate(path.as_uri())
    firefox.find_element(By.CSS_SELECTOR, "[value=fail]").click()
    expect_rules(firefox, 4, 5)
    firefox.find_element(By.CSS_SELECTOR, "[type=search]").send_keys("shop")
    firefox.find_element(By.CSS_SELECTOR, "#rule-4 > summary").click()
    firefox.navigate("about:blank")
    firefox.go_back()
    expect_rules(firefox, 4)
    assert [each.text for each in shown(firefox, "#rule-4 mark")] == ["lost", "lost", "null"]


def test_the_overview_leads_to_the_rule_that_failed(firefox, history, tmp_path):
    scenes.days(history, [1, 9], "RowCount > 0", 'Mean "x" < 5')
    firefox.navigate(reports.write_overview(history, tmp_path).as_uri())
    firefox.find_element(By.LINK_TEXT, "The average of x is less than 5").click()
    assert Wait(firefox, 30).until(lambda _: shown(firefox, "#rule-2 .dqdl"))[0].text == 'Mean "x" < 5'
