"""The dashboard in a real browser, served and from disk."""

import json
import shlex
import signal
import sqlite3
import xml.etree.ElementTree as XML
from contextlib import closing

import pytest
from farm import Farm, fetch, serve
from harness import Kfarm, wait_for
from nights import write_config
from prometheus_client.parser import text_string_to_metric_families

from suites import SCALE, SCALE_CASE, count_suite, scale_suite, write_suite

HOSTILE = """=cmd()|"'<script>window.owned=1</script><img src=x onerror=window.owned=1>"""
ENTER, LEFT = "\ue007", "\ue012"
# The index comes from data, so the array stays on the stack.
SLOWER = SCALE.replace(
    "out[i] = in[i] * FACTOR;",
    "{ volatile float kept[8]; kept[(int)in[i] & 7] = in[i]; out[i] = kept[(int)in[i] & 7] * FACTOR; }",
)


def sql(kfarm, statement):
    with closing(sqlite3.connect(kfarm.folder / "kfarm.db")) as db, db:
        return db.execute(statement).fetchall()


def import_times(kfarm, model, times):
    """A run for each time, as if a GPU had measured it."""
    for day, time in enumerate(times, 1):
        result = model | {"suite": "timed", "case": "timed", "variant": "0123456789ab", "device": "A GPU"}
        result |= {"time_from": "gpu", "time_us": time, "samples_us": [time - 2, time - 1, time, time + 1, time + 2]}
        kfarm("import", kfarm.write("run.json", json.dumps({"results": [result]})), "--date", f"2020-01-{day:02}")


@pytest.fixture(scope="module")
def history(tmp_path_factory, shared_cache):
    """Run 2 brings a regression and a compile error. Run 3 is a search, and older runs with times follow."""
    kfarm = Kfarm(tmp_path_factory.mktemp("history"), shared_cache)
    suite = write_suite(
        kfarm,
        SCALE_CASE | {"backend": None},
        {"name": HOSTILE, "source": "odd.cu", "entry": "scale", "backend": "vendor"},
        name="it's a suite.yaml",
    )
    for scale, odd, status in ((SCALE, SCALE, 0), (SLOWER, f"#error {HOSTILE}\n", 1)):
        kfarm.write("scale.cu", scale)
        kfarm.write("odd.cu", odd)
        kfarm.latest = kfarm.results(suite, "--on", "sim", "--label", HOSTILE, status=status)
    kfarm("tune", count_suite(kfarm, 3, params={"UNUSED": 1}), "--on", "sim")
    import_times(kfarm, kfarm.latest[0], [100, 101, 99, 100, 150, 151, 149, 150])
    kfarm("report", "-o", "a report", "--runs", 11)
    kfarm.sites = {"live": serve(kfarm), "static": (kfarm.folder / "a report/index.html").as_uri()}
    yield kfarm
    kfarm.finish()


@pytest.fixture(params=["live", "static"])
def site(browser, history, request):
    browser.open(site=history.sites[request.param])
    return browser


def test_two_clicks_lead_from_an_alarm_to_its_cause(site, history):
    assert "regressions" in site.text(".banner h1")
    assert site.texts("section tbody .chip.bad, section tbody .chip.doubt")[:2] == ["fails", "stack"]
    assert "source" in site.texts("section tbody tr")[1]
    site.follow("scale")
    stacks = [[point["y"] for point in line] for line in site.lines("Stack")]
    assert len(stacks) == 2 and stacks[1] == [0, history.latest[0]["stack_bytes"]]
    site.click_point("Stack", 1, 1)
    assert site.page == "result/2/0"
    added = " ".join(site.texts("tr.added"))
    assert "volatile float kept[8]" in added and ".local" in added
    assert site.texts("td.peak") and site.texts(".tile .estimate")

    command = shlex.split(site.texts(".copyable code")[-1])
    (again,) = history.json(*command[1:], "--db", "again.db")["results"]
    assert (again["variant"], again["ptx_hash"]) == (history.latest[0]["variant"], history.latest[0]["ptx_hash"])


def test_hostile_names_stay_text_in_every_view_and_its_csv(site, history):
    odd = history.latest[2]
    assert HOSTILE in odd["message"]
    for page, column in {
        "": "case",
        "runs": "label",
        "run/2": "case",
        "compare/1/2": "case",
        f"trend/{odd['variant']}": "label",
        "result/2/2": "case",
    }.items():
        site.open(page)
        assert HOSTILE in site.text() and not site.texts("main script, main img")
        rows = site.csv()
        assert f"'{HOSTILE}" in [row[column] for row in rows]
        assert not [cell for row in rows for cell in row.values() if cell.startswith("=")]
    assert odd["message"] in site.text("pre.message")
    assert site.script("return window.owned") is None


def test_backends_search_and_spread(site, history):
    site.follow("vendor against embedded")
    (pair,) = site.csv()
    assert float(pair["speedup"]) == pytest.approx(history.latest[0]["time_us"] / history.latest[1]["time_us"])

    site.follow("Runs")
    assert site.texts("tbody .kernel a")[-3:] == ["run 3", f"run 2 ({HOSTILE})", f"run 1 ({HOSTILE})"]
    site.follow("run 3")
    assert site.text(".copyable code").endswith(" -DUNUSED=1")
    assert len(site.lines("Best so far")[1]) == 3 and site.lines("Time against registers")[0]
    assert [row["winner"] for row in site.csv()].count("true") == 1

    site.open("trend/0123456789ab")
    medians, lows, highs = site.lines("Time")
    assert [(low["y"], high["y"]) for low, high in zip(lows, highs, strict=True)] == [
        (point["y"] - 1, point["y"] + 1) for point in medians
    ]
    assert [point["y"] for point in medians if point["changed"]] == [150]
    site.click_point("Time", 0, 4)
    assert [point["y"] for point in site.lines("Samples")[0]] == [148, 149, 150, 151, 152]


def test_the_overview_has_the_last_nights_stored_verdict(browser, kfarm):
    write_config(kfarm, on="none")
    for code, status in ((SCALE, 0), (SLOWER, 1), (SLOWER, 1)):
        scale_suite(kfarm, code)
        kfarm("nightly", "nightly.yaml", status=status)
    kfarm("run", "suite.yaml", "--on", "none")
    kfarm("report", "-o", "report", "--runs", 1)
    live = serve(kfarm)
    for site in ((kfarm.folder / "report/index.html").as_uri(), live):
        browser.open(site=site)
        assert browser.text(".banner h1") == "1 regression"
        assert "blamed: 1 source" in browser.text(".banner") and "since then" in browser.text(".banner")
        assert "since run" in browser.text(".prose:not(.cause)")
        browser.follow("Result")
        assert "kept[8]" in browser.text("tr.added")
    assert kfarm.json(*shlex.split(browser.texts(".copyable code")[-1])[1:])["results"][0]["stack_bytes"] > 0
    assert 'kfarm_last_night{line="nightly",verdict="regressed"} 1' in fetch(f"{live}metrics")

    browser.open()
    assert {row["stage"] for row in browser.csv("h2 button")} == {"source"}
    kfarm(*shlex.split(browser.text(".prose .copyable code"))[1:-1], HOSTILE)
    browser.open()
    assert browser.text(".banner.good h1") == "Clean, with 1 accepted regression"
    assert browser.text(".prose:not(.cause)").endswith(f"accepted: {HOSTILE}")

    sql(kfarm, "UPDATE run SET started_at = '2020-01-01T00:00:00Z'")
    browser.open()
    assert browser.text(".banner.doubt h1").endswith("no night since")
    kfarm("nightly", write_config(kfarm, "other.yaml", on="none"))
    sql(kfarm, "UPDATE night SET complete = 0 WHERE name = 'other'")
    browser.open()
    assert browser.text(".banner.doubt h1") == "Incomplete"
    kfarm("nightly", "nightly.yaml")
    browser.open()
    assert browser.text(".banner.doubt h1").endswith("; other: incomplete")


def test_every_report_of_a_night_has_the_same_verdict_and_counts(browser, kfarm):
    def case(name, **keys):
        return {"name": name, "source": f"{name}.cu", "entry": "scale", "backend": "vendor", **keys}

    def night(status, **codes):
        for name in ("fine", "slower", "accepted", "broken", "gone", "excluded"):
            kfarm.write(f"{name}.cu", codes.get(name, SCALE))
        return kfarm.json("nightly", "nightly.yaml", status=status)

    def check(verdict, banner, **counts):
        report = json.loads(fetch(f"{site}api/v1/changes"))
        assert (report["verdict"], {name: count for name, count in report["counts"].items() if count}) == (
            verdict,
            counts,
        )
        browser.open(site=site)
        markdown = kfarm("export", "--format", "markdown").stdout
        assert browser.text(".banner h1") == banner and f"nightly: {verdict}" in markdown
        for name, count in counts.items():
            assert all(f"{count} {name.replace('_', ' ')}" in text for text in (markdown, browser.text(".banner")))
        junit = XML.fromstring(kfarm("export", "--format", "junit").stdout)
        every = report["counts"]
        assert [len(junit.findall(f".//{element}")) for element in ("testcase", "failure", "error", "skipped")] == [
            sum(counts.values()),
            every["failed"] + every["regressed"],
            every["not_compared"],
            every["accepted"] + every["skipped"],
        ]
        assert f'kfarm_last_night{{line="nightly",verdict="{verdict}"}} 1' in fetch(f"{site}metrics")
        return report

    cases = [*map(case, ("fine", "slower", "accepted", "broken")), case("excluded", archs=["sm_75"])]
    write_config(kfarm, on="sim")
    write_suite(kfarm, *cases, case("gone"), {**SCALE_CASE, "name": "launched", "source": "fine.cu", "entry": "scale"})
    night(0)
    night(1, gone=SLOWER)
    site = serve(kfarm).partition("#")[0]
    write_suite(kfarm, *cases, case("launched", source="fine.cu"))
    printed = night(1, slower=SLOWER, accepted=SLOWER, broken="oops")
    counts = {"fine": 1, "skipped": 1, "not_compared": 1}
    assert check("regressed", "4 regressions", **counts, failed=1, regressed=3) == printed
    kfarm("accept", *(change["id"] for change in printed["changes"] if change["case"] != "gone"), "--note", "n")
    check("incomplete", "Incomplete, with 1 regression", **counts, accepted=3, regressed=1)


def test_a_pinned_night_leads_once_no_other_is_recent(kfarm):
    scale_suite(kfarm)
    kfarm("nightly", write_config(kfarm, on="none"))
    pinned = kfarm.json("nightly", write_config(kfarm, on="none", against=1))["new"]
    verdict = f"{serve(kfarm)}api/v1/views/verdict"
    assert json.loads(fetch(verdict))["run"]["run"] == 1
    sql(kfarm, "UPDATE run_scope SET at = strftime('%Y-%m-%dT%H:%M:%SZ', at, '-2 days') WHERE run = 1")
    assert json.loads(fetch(verdict))["run"]["run"] == pinned


def test_the_keyboard_is_enough(browser, history):
    browser.open(site=history.sites["live"])
    browser.press("/")
    browser.press("embedded")
    assert browser.page == "?q=embedded"
    browser.press(ENTER)
    with browser.drawing():
        browser.press(ENTER)
    browser.find("canvas").send_keys(LEFT, LEFT)
    with browser.drawing():
        browser.press(ENTER)
    assert browser.page == "result/1/1"
    light = browser.find("body").value_of_css_property("color")
    with browser.drawing():
        browser.press("t")
    assert browser.find("body").value_of_css_property("color") != light


def test_an_empty_database_says_what_to_run_once_it_has_the_token(browser, kfarm):
    browser.open(site=serve(kfarm, "--token-file", kfarm.write("token", "the-token-of-this-test\n")))
    for token, wanted in (("another", "That token is wrong"), ("the-token-of-this-test", "kfarm run")):
        with browser.drawing():
            browser.press(token, ENTER)
        assert wanted in browser.text()
    refusals = browser.console()
    assert refusals and all("401" in line for line in refusals)


def test_the_farm_page_follows_a_run(browser, kfarm):
    farm = Farm(kfarm)
    farm.agent("first").send_signal(signal.SIGTERM)
    kfarm("run", count_suite(kfarm, 2), "--on", "sim", "--tag", "late", "--detach")
    browser.open("farm", site=f"{farm.url}/")
    wait_for(lambda: "no such agent" in browser.text(), "the coordinator to find that no agent suits")
    assert "Under way" in browser.text()
    farm.agent("second", "--tag", "late")
    wait_for(lambda: "Latest runs" in browser.text(), "the page to show the run's end")
    assert {row["agent"]: row["state"] for row in browser.csv()} == {"first": "away", "second": "idle"}
    browser.driver.get("about:blank")


def test_metrics_and_the_trends_view_have_each_kernel(history):
    text = fetch(f"{history.sites['live']}metrics")
    families = {family.name: family.samples for family in text_string_to_metric_families(text)}
    wanted = {result["variant"]: result["registers"] for result in history.latest[:2]}
    samples = families["kfarm_kernel_registers"]
    assert {it.labels["variant"]: it.value for it in samples if it.labels["case"] == "scale"} == wanted
    assert dict(sql(history, "SELECT variant, registers FROM trends WHERE is_latest AND case_name = 'scale'")) == wanted


def test_a_report_leaves_another_site_alone(history):
    page = history.write("site/index.html", "mine")
    assert "left alone" in history("report", "-o", "site", status=2).stderr
    assert page.read_text() == "mine"
