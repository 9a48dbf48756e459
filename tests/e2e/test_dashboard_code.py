"""From a regression on the overview to its line in the source, the PTX and the machine code; commits and rooflines."""

import json

import pytest
from farm import serve
from harness import Kfarm, needs_cuda, require, wait_for
from nights import write_config
from repositories import Repository

pytestmark = needs_cuda

KERNELS = """#include "lib/tile.cuh"

extern "C" __global__ void transpose(float *out, const float *in, int n)
{
    __shared__ Tile tile;
    const int x = blockIdx.x * SIDE + threadIdx.x, y = blockIdx.y * SIDE + threadIdx.y;

    tile[threadIdx.y][threadIdx.x] = in[y * n + x];
    __syncthreads();
    const float value = across(tile);
    out[(blockIdx.x * SIDE + threadIdx.y) * n + blockIdx.y * SIDE + threadIdx.x] = 2 * value + 1;
}
"""
TILE = """enum { SIDE = 32 };
typedef float Tile[SIDE][SIDE + %d];

__device__ inline float across(const Tile &tile)
{
    return tile[threadIdx.x][threadIdx.y];
}
"""
HOARD = """extern "C" __global__ void __launch_bounds__(1024, 2) hoard(float *out, const volatile float *in)
{
    float kept[%d], sum = 0;

    for (int i = 0; i < sizeof kept / 4; i++)
        kept[i] = in[i];
    __syncthreads();
    for (int i = sizeof kept / 4 - 1; i >= 0; i--)
        sum = sum * in[0] + kept[i];
    out[threadIdx.x] = sum;
}
"""
BUFFERS = [
    {"name": "out", "type": "f32", "count": "n * n", "output": True},
    {"name": "in", "type": "f32", "count": "n * n"},
]
COMMON = {"backend": "vendor", "sizes": {"n": {"gpu": 4096, "sim": 64}}}
TRANSPOSE = {
    **{"name": "transpose", "source": "transpose.cu", "grid": ["n / 32", "n / 32"], "block": [32, 32]},
    **{"args": [*BUFFERS, {"type": "i32", "value": "n"}], "bytes": "8 * n * n", "flops": "2 * n * n", **COMMON},
}
CASES = [TRANSPOSE, {"name": "hoard", "source": "hoard.cu", "grid": 1, "block": 1024, "args": BUFFERS, **COMMON}]
RIVALS = [{"name": "plain", "source": "plain.cu"}, {"name": "padded", "source": "padded.cu"}]
SUBJECT = "Drop the <b>padding</b> & keep more"
DOWN = "\ue015"


@pytest.fixture(scope="module")
def history(tmp_path_factory, shared_cache):
    """Night 1, run 2 on another branch, night 3 with spills and bank conflicts, and a search."""
    kfarm = Kfarm(tmp_path_factory.mktemp("code"), shared_cache)
    require(kfarm.json("doctor")["nvdisasm"], "nvdisasm, from `pip install nvidia-cuda-nvdisasm`")
    repo = Repository(kfarm.folder / "project")
    repo.git("remote", "add", "origin", "https://ci:SECRET@code.example/acme/kernels.git")
    files = {"transpose.cu": KERNELS, "lib/tile.cuh": TILE % 1, "hoard.cu": HOARD % 16}
    repo.commit("Start", {"suite.yaml": json.dumps({"cases": CASES}), **files})
    write_config(kfarm, suites=["project/suite.yaml"], on="sim")
    kfarm("nightly", "nightly.yaml")
    repo.git("checkout", "-q", "-b", "topic")
    repo.commit("Try less", {"hoard.cu": HOARD % 4})
    kfarm("run", "project/suite.yaml", "--on", "sim")
    repo.git("checkout", "-q", "main")
    repo.commit("Elsewhere")
    kfarm.culprit = repo.commit(SUBJECT, {"lib/tile.cuh": TILE % 0, "hoard.cu": HOARD % 40})
    repo.commit("Later")
    kfarm.night = kfarm.json("nightly", "nightly.yaml", status=1)
    for rival, padding in zip(RIVALS, (0, 1), strict=True):
        kfarm.write(rival["source"], TILE % padding + KERNELS.split("\n", 1)[1])
    case = {key: value for key, value in TRANSPOSE.items() if key != "source"}
    kfarm.search = kfarm.json(
        "tune",
        kfarm.write("rivals.yaml", json.dumps({"cases": [{**case, "entry": "transpose", "variants": RIVALS}]})),
        "--on",
        "sim",
    )
    kfarm("report", "-o", "report")
    kfarm.sites = {"live": serve(kfarm), "static": (kfarm.folder / "report/index.html").as_uri()}
    yield kfarm
    kfarm.finish()


@pytest.fixture(params=["live", "static"])
def site(browser, history, request):
    browser.open(site=history.sites[request.param])
    return browser


def chosen(site, pane):
    """The marked rows of a listing that are in view."""
    return site.script(
        """const box = document.querySelector(`[aria-label=${arguments[0]}]`), frame = box.getBoundingClientRect();
        const isSeen = (row) => row.top >= Math.max(frame.top, 0) && row.bottom <= Math.min(frame.bottom, innerHeight);
        return [...box.querySelectorAll("tr.chosen")].filter((row) => isSeen(row.getBoundingClientRect()))
            .map((row) => [...row.cells].map((cell) => cell.textContent).join(" "))""",
        pane,
    )


def click_row(site, pane, words):
    finder = "return [...document.querySelectorAll(arguments[0])].find((row) => row.textContent.includes(arguments[1]))"
    site.script(finder, f"[aria-label={pane}] tbody tr", words).click()


def has(rows, words):
    return any(words in row for row in rows)


def test_a_cause_leads_to_its_line_in_all_three_views(site, history):
    (slower,) = (item for item in history.night["slower_estimates"] if item["case"] == "transpose")
    cause = slower["causes"][0]
    assert (cause["kind"], cause["file"], cause["line"]) == ("bank-conflicts", "lib/tile.cuh", 6)
    assert slower["cause"] in site.text()
    site.follow("lib/tile.cuh:6")
    assert has(chosen(site, "Source"), "return tile[threadIdx.x][threadIdx.y]")
    assert has(chosen(site, "PTX"), "ld.shared") and has(chosen(site, "SASS"), "LDS")
    assert not has(chosen(site, "PTX"), "st.shared") and not has(chosen(site, "SASS"), "STS")
    assert cause["message"] in site.text(".causes")
    assert has(site.texts("tr.added"), "Tile[SIDE][SIDE + 0]") and not has(site.texts("tr.added"), "kept[40]")


def test_a_regression_leads_to_its_commit_and_its_spills(site, history):
    assert SUBJECT in site.text(".cause") and not site.texts("main b")
    assert (
        site.find(".cause a.commit").get_attribute("href")
        == f"https://code.example/acme/kernels/commit/{history.culprit}"
    )
    site.follow("hoard.cu:")
    assert has(chosen(site, "Source"), "▼") and chosen(site, "PTX") and has(chosen(site, "SASS"), "spill")
    site.find(".caption button").click()
    wait_for(lambda: has(chosen(site, "SASS"), "spill STL"), "the first spill")
    wait_for(lambda: not site.texts("main [aria-busy]"), "the diffs")
    assert has(site.texts("tr.added"), "STL") and has(site.texts(".pair .chip"), "STL")


def test_a_line_chosen_in_any_view_shows_in_the_others(site):
    site.open("result/3/0?line=8")
    assert has(chosen(site, "PTX"), "st.shared") and has(chosen(site, "SASS"), "STS")
    click_row(site, "SASS", "LDS")
    wait_for(lambda: has(chosen(site, "Source"), "return tile"), "the header")
    assert has(site.texts("[aria-label=PTX] .exact"), "ld.shared") and site.page.endswith("?line=6&file=lib%2Ftile.cuh")
    click_row(site, "PTX", "bar.sync")
    wait_for(lambda: has(chosen(site, "Source"), "__syncthreads"), "the source")
    assert has(chosen(site, "SASS"), "BAR.SYNC")
    click_row(site, "Source", "__syncthreads")
    site.press(DOWN)
    wait_for(lambda: has(chosen(site, "SASS"), "LDS"), "what the next line calls")


def test_a_trend_has_commits_keeps_branches_apart_and_opens_on_what_moved(site, history):
    variants = {
        change["case"]: change["variant"] for change in history.night["changes"] + history.night["slower_estimates"]
    }
    site.open(f"trend/{variants['transpose']}")
    assert site.text("figure strong") == "Time"
    assert [key[2:] for key in site.texts(".key")] == ["sm_90 on main", "sm_90 on topic"]
    assert [[point["href"] for point in line] for line in site.lines("Time")] == [
        ["#/result/1/0", "#/result/3/0"],
        ["#/result/2/0"],
    ]
    assert has(site.texts("tbody .subject"), "Try less") and "code.example/acme/kernels/commit/" in site.find(
        "a.commit"
    ).get_attribute("href")
    site.open("result/3/1")
    assert "result in run 1" in site.text()
    site.open("")
    assert [row["recent"].count(",") for row in site.csv()] == [1, 1]


def test_no_file_has_the_remotes_password(history):
    files = [*history.folder.glob("kfarm.db*"), *history.folder.glob("report/**/*.*")]
    assert [path for path in files if b"code.example" in path.read_bytes()]
    assert not [path for path in files if b"SECRET" in path.read_bytes()]


def test_rooflines_and_a_winning_rival(site, history):
    site.open(f"tuning/{history.search['run']}")
    assert "Winner: the rival padded" in site.text()
    (winner,), (other,), roof = site.lines("Roofline")
    assert winner["x"] == other["x"] == 0.25 and winner["y"] > other["y"]
    rates = winner["rates"]
    assert roof[1] == pytest.approx(
        {"x": 1000 * rates["peak_tflop_per_s"] / rates["peak_gb_per_s"], "y": rates["peak_tflop_per_s"]}
    )
    site.open("result/3/0")
    (this,), (before,), _ = site.lines("Roofline")
    assert this["y"] < before["y"] and has(site.texts(".tile .estimate"), "GB/s")


def test_without_nvdisasm_the_page_and_doctor_say_how_to_get_it(browser, history):
    history.env["KFARM_NVDISASM"] = "absent"
    try:
        assert "pip install nvidia-cuda-nvdisasm" in history("doctor").stdout
        browser.open("result/3/0?line=8", site=serve(history))
    finally:
        del history.env["KFARM_NVDISASM"]
    assert "No machine code: there is no nvdisasm" in browser.text() and has(chosen(browser, "PTX"), "st.shared")
