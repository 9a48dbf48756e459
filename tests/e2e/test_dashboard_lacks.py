"""The dashboard says what it lacks: the token for sources, or a library that its build did not have."""

import pytest
from browser import chromium
from farm import Farm

from suites import COUNT_PTX, count_suite


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("downloads")) as opened:
        yield opened


def test_a_page_with_sources_asks_for_the_token_once(browser, kfarm):
    farm = Farm(kfarm)
    farm.agent("a")
    kfarm("run", count_suite(kfarm, 2))
    browser.open("run/1", site=f"{farm.url}/")
    assert "count" in browser.text() and browser.console() == []
    browser.open("result/1/0")
    assert "needs its token" in browser.text()
    with browser.drawing():
        browser.press(farm.token, "\ue007")
    assert "ld.param.u64" in browser.text()
    browser.open("result/1/1")
    assert "ld.param.u64" in browser.text()
    assert all("401" in line for line in browser.console())


def test_the_farms_page_names_an_agent_without_a_sandbox(browser, kfarm):
    farm = Farm(kfarm)
    farm.agent("a")
    farm.agent("b", "--config", kfarm.write("agent.yaml", "sandbox: false"))
    browser.open("farm", site=f"{farm.url}/")
    assert browser.text().count("the sandbox is not in force") == browser.text().count("b: the sandbox") == 1
    browser.driver.get("about:blank")


def test_pages_work_without_the_libraries_for_charts_and_diffs(browser, kfarm):
    suite = count_suite(kfarm, 1)
    for value in ("7", "8"):
        kfarm.write("count.ptx", COUNT_PTX.replace("[%out], 7", f"[%out], {value}"))
        (result,) = kfarm.results(suite, "--on", "sim")
    kfarm("report", "-o", "report")
    for name in ("chart.lib.js", "diff.lib.js"):
        (path,) = (kfarm.folder / "report").rglob(name)
        path.write_text("\n")
    browser.open(f"trend/{result['variant']}", site=(kfarm.folder / "report/index.html").as_uri())
    assert "without Chart.js" in browser.text() and browser.csv()
    browser.open("result/2/0")
    assert "without jsdiff" in browser.text() and "ld.param.u64" in browser.text()
    assert browser.console() == []
