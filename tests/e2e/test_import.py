"""kfarm import, on logs, kfarm's JSON and T4."""

import json
import random
import re

import pytest
from farm import Farm
from harness import ROOT

LOGS = ROOT / "tests/kernels/logs"
FIGURES = ("registers", "shared_bytes", "stack_bytes", "spill_stores", "spill_loads")


def block(symbol, registers, spill=0, arch="sm_90"):
    return [
        f"ptxas info    : Compiling entry function '{symbol}' for '{arch}'",
        f"ptxas info    : Function properties for {symbol}",
        f"    {spill} bytes stack frame, {spill} bytes spill stores, {spill} bytes spill loads",
        f"ptxas info    : Used {registers} registers, used 0 barriers",
    ]


def unit(*args, **options):
    return ["ptxas info    : 0 bytes gmem", *block(*args, **options)]


def command(source, output="out.o"):
    return f"nvcc -Xptxas -v -arch=sm_90 -c {source} -o {output}"


def imported(kfarm, lines, *options):
    (kfarm.folder / "build.log").write_bytes((lines if isinstance(lines, str) else "\n".join(lines)).encode())
    return kfarm.json("import", "build.log", *options)["results"]


def registers(results):
    return {result["case"]: result["registers"] for result in results}


def test_real_logs_and_their_comparison(kfarm):
    assert "22 results imported" in kfarm("import", LOGS / "nvcc-12.4.log", "--label", "old").stdout
    run = kfarm.json("import", LOGS / "nvcc-13.2.log", "--label", "new", "--toolchain", "nightly")
    by_name = {(r["entry"], r["arch"]): r for r in run["results"]}
    assert (run["label"], run["complete"], len(by_name)) == ("new", True, 36)
    tight = by_name["stencil3d(double*, double const*, double const*, int, int, int)", "sm_120"]
    assert [tight[f] for f in FIGURES] == [40, 0, 104, 104, 124]
    assert (tight["source"], tight["toolchain"], tight["time_us"]) == ("build/stencil3d.cu", "nightly", None)
    # The function that it calls spills, and is recursive.
    assert [by_name["solver::depths(int*, int2 const*)", "sm_80"][f] for f in FIGURES] == [24, 0, None, 28, 28]
    assert by_name["cub::detail::EmptyKernel<void>", "sm_90"]["registers"] == 4
    changes = kfarm.json("compare", "new", "old", status=1)["changes"]
    assert [(c["entry"], c["old"], c["new"]) for c in changes] == [("cub_radix_sort", 90, 105), ("cub_scan", 64, 72)]
    assert len(kfarm("export", "new", "--format", "csv").stdout.splitlines()) == 37


def test_noise_changes_nothing(kfarm):
    lines = (LOGS / "nvcc-12.4.log").read_text().splitlines()
    steps = iter(range(1, 99))
    noisy = {
        "CRLF and a mark": "\ufeff" + "\r\n".join(lines) + "\r\n",
        "timestamps": [f"2026-01-31T02:00:{i % 60:02}.1234567Z {line}" for i, line in enumerate(lines)],
        "colours": ["\x1b[0m" + re.sub(r"(info|\d+ reg)", "\x1b[1;32m\\1\x1b[0m", line) + "\x1b[K" for line in lines],
        "MSBuild": [f"[12:00:01] 1>  {line}\r" for line in lines],
        "ninja": [f"[{next(steps)}/9] {line}" if line.startswith("nvcc") else line for line in lines],
        "chatter": [f"{line}\n[ 40%] Building CXX object caf\xe9.o\n\0" for line in lines],
    }
    clean = imported(kfarm, lines, "--date", "2026-01-31")
    for name, text in noisy.items():
        assert imported(kfarm, text, "--date", "2026-01-31") == clean, name


def test_interleaved_lines_are_matched_or_reported(kfarm):
    """Each round shuffles three compiles together; no figure may ever be another kernel's."""
    chance, lines, truth = random.Random(1), [], {}
    for turn in range(150):
        voices = []
        for voice in range(3):
            name, arch = (f"k{turn}", f"sm_{80 + voice}") if turn % 3 == 0 else (f"k{turn}_{voice}", "sm_90")
            count, spill = chance.choice([32, 40, 64]), chance.choice([0, 0, 8])
            helper = block("helper", 0, 24)[1:3] * chance.randrange(2 if turn < 40 else 1)
            truth[name, arch] = (count, spill + 24 * bool(helper))
            voices.append(unit(name, count, spill, arch) + helper)
        while voices := [voice for voice in voices if voice]:
            voice = chance.choice(voices)
            lines += [voice.pop(0) for _ in range(min(len(voice), chance.randrange(1, 5)))]
    results = imported(kfarm, lines)
    assert len(results) == len(truth)
    for result in results:
        got, want = (result["registers"], result["spill_stores"]), truth[result["entry"], result["arch"]]
        assert all(figure in (None, right) for figure, right in zip(got, want, strict=True)), result
        assert (None in got) == ("interleaved" in (result["warning"] or ""))
    assert 70 < sum(result["warning"] is None for result in results) < len(truth)
    assert re.search(r"build.log:\d+: k\S+ for sm_\d+: its lines are interleaved", kfarm("import", "build.log").stderr)


def test_a_lost_line_costs_only_its_neighbours(kfarm):
    lines = [*block("a", 10), *block("b", 20)[:3], *block("c", 30), *block("d", 40)]
    assert registers(imported(kfarm, lines)) == {"a": 10, "b": None, "c": None, "d": 40}
    filtered = [line for name, count in [("a", 10), ("b", 20)] for line in block(name, count) if "ptxas" in line]
    assert [(r["registers"], r["spill_loads"]) for r in imported(kfarm, filtered)] == [(10, None), (20, None)]


def test_sources(kfarm):
    def cases(*lines):
        return registers(imported(kfarm, lines))

    one, two = unit("_Z1fv", 10), unit("_Z1fv", 20)
    for root in "/home/ann/app", "/ci/77":
        assert cases(command(f"{root}/a/x.cu"), *one, command(f"{root}/b/x.cu"), *two) == {
            "a/x.cu:f": 10,
            "b/x.cu:f": 20,
        }
    entered = [f"make[1]: Entering directory '/src/{folder}'" for folder in "ab"]
    assert cases(entered[0], command("x.cu"), *one, entered[1], command("x.cu"), *two) == {
        "a/x.cu:f": 10,
        "b/x.cu:f": 20,
    }
    assert cases("nvcc -Xptxas -v x.cu y.cu -o app", *one, *two) == {"x.cu:f": 10, "y.cu:f": 20}
    announced = "[ 50%] Building CUDA object lib/CMakeFiles/core.dir/src/x.cu.o"
    assert cases(announced, "cd /b/lib && " + command("/s/lib/src/x.cu"), *one) == {"lib/src/x.cu:f": 10}
    # make -j announces both before either speaks.
    assert cases(command("x.cu"), command("y.cu"), *unit("g", 30), *one) == {"f": 10, "g": 30}
    assert "does not tell which source" in kfarm("import", "build.log").stderr
    for first, second in (one, two), (two, one):
        namesakes = imported(kfarm, [command("x.cu"), command("y.cu"), *first, *second])
        assert [(r["rival"], r["registers"]) for r in namesakes] == [(None, 10), ("#2", 20)]
    # MSBuild says whose each line is.
    first = [r"Compiling CUDA source file ..\src\x.cu...", r'C:\b>"C:\CUDA v13\nvcc.exe" -v "C:\my app\src\x.cu"', *one]
    second = [r"Compiling CUDA source file y.cu...", "", *two]
    mixed = [line for pair in zip(first, second, strict=True) for line in (f"1>{pair[0]}", f"2>{pair[1]}")]
    assert cases(*mixed) == {"src/x.cu:f": 10, "y.cu:f": 20}
    twice = imported(kfarm, [command("x.cu", "fast.o"), *one, command("x.cu", "exact.o"), *two])
    assert [(r["rival"], r["registers"]) for r in twice] == [("fast.o", 10), ("exact.o", 20)]


def test_the_linker_has_the_last_word(kfarm):
    link = [
        "nvlink info    : Function properties for 'drive':",
        "nvlink info    : used 174 registers, used 0 barriers, 48 stack, 1280 bytes smem, 0 bytes lmem",
    ]
    (result,) = imported(kfarm, [command("x.cu -dc"), *unit("drive", 24, spill=8), "nvcc -dlink x.o", *link])
    assert [result["case"], *(result[f] for f in FIGURES)] == ["x.cu:drive", 174, 256, 48, 8, 8]
    (result,) = imported(kfarm, link, "--arch", "sm_80")
    assert [result["arch"], *(result[f] for f in FIGURES)] == ["sm_80", 174, 1280, 48, None, None]
    assert "name it with --arch" in kfarm("import", "build.log", status=2).stderr


def test_names_outlast_checkouts_and_releases(kfarm):
    long_file = "x" * 80 + "_cu"
    symbols = {
        "_ZN37_GLOBAL__N__057d697e_5_w1_cu_43cf90c46hiddenEPf": "hidden",
        f"_ZN2v2116_GLOBAL__N__057d697e_83_{long_file}_43cf90c44deepEv": "v2::deep",
        "__nv_static_28__3fb24464_7_util_cu_41892e9d__Z5scalePf": "scale",
        "_ZN3cub17CUB_200301_800_NS4scanIN6thrust20THRUST_200301_800_NS4plusEEEvv": "cub::scan<thrust::plus>",
        "_Z4takeIN4cuda3std3__44lessEEvv": "take<cuda::std::less>",
        "_Z99broken": "_Z99broken",
    }
    results = imported(kfarm, [line for symbol in symbols for line in unit(symbol, 8)])
    assert {r["symbol"]: r["entry"] for r in results} == symbols


@pytest.mark.parametrize("text", [b"make: Nothing to be done\n", b""])
def test_a_log_without_figures(kfarm, text):
    (kfarm.folder / "build.log").write_bytes(text)
    message = kfarm("import", "build.log", status=2).stderr
    assert "build.log has no figures" in message and "-Xptxas -v" in message
    assert not (kfarm.folder / "kfarm.db").exists()


def test_a_farm_orders_a_series_by_date(kfarm):
    farm = Farm(kfarm)
    for count, date in (30, "3 March 2026"), (10, "2026-01-31 14:00 +01:00"), (20, "Feb 2nd, 2026"):
        (result,) = imported(kfarm, unit("k", count), "--date", date, "--commit", f"c0ffee{count}", "--branch", "main")
    points = farm.api(f"series/{result['series']}")["points"]
    assert [(p["registers"], p["commit"]) for p in points] == [(10, "c0ffee10"), (20, "c0ffee20"), (30, "c0ffee30")]
    assert points[0]["started_at"] == "2026-01-31T13:00:00Z"
    assert "is ambiguous" in kfarm("import", "build.log", "--date", "01/02/2026", status=2).stderr
    assert len(imported(kfarm, [line for i in range(5000) for line in block(f"kernel_{i}", 8)])) == 5000
    assert "token" in kfarm("import", "build.log", status=2, env={"KFARM_TOKEN": "wrong"}).stderr


def test_json_and_t4_come_back(kfarm):
    kfarm("init")
    original = kfarm.json("run", "suite.yaml", "--on", "sim", "--label", "first", "--commit", "abcdef12")
    kfarm("export", "-o", "run.json")
    kfarm("export", "--format", "t4", "-o", "run.t4.json")
    copy = kfarm.json("import", "run.json", "--db", "other.db")
    kept = ("label", "commit", "started_at", "total", "failed", "complete", "results")
    assert [copy[key] for key in kept] == [original[key] for key in kept]
    fields = ("params", "backend", "status", "time_from", "registers", "resources_from")
    for before, after in zip(original["results"], kfarm.json("import", "run.t4.json")["results"], strict=True):
        assert [before[f] for f in fields] == [after[f] for f in fields]
        assert after["time_us"] == pytest.approx(before["time_us"])

    original["results"][1]["registers"] = "many"
    kfarm.write("bad.json", json.dumps(original))
    assert "bad.json: result 2: its 'registers' must be" in kfarm("import", "bad.json", status=2).stderr
    kfarm.write("cut.json", '{"run": 1,\n "results": [')
    assert kfarm("import", "cut.json", status=2).stderr.startswith("cut.json:2: this is not JSON")
    kfarm("export", 1, "-o", "again.json")
    assert "as a run of its own" in kfarm("import", "run.json", "again.json", status=2).stderr


def test_kernel_tuners_t4(kfarm):
    def entry(tile, invalidity, time, runtimes):
        return {
            "timestamp": "2026-01-31 02:00:00.123456+00:00",
            "configuration": {"tile": tile},
            "times": {"compilation": 1500.0, "runtimes": runtimes},
            "invalidity": invalidity,
            "correctness": 1,
            "measurements": [{"name": "time", "value": time, "unit": ""}],
        }

    entries = [entry(8, "correct", 3.0, [1.0, 2.0, 6.0]), entry(16, "compile", "CompilationFailedConfig", [])]
    kfarm.write("t4.json", json.dumps({"metadata": {"timeunit": "miliseconds"}, "results": entries}))
    run = kfarm.json("import", "t4.json", "--case", "gemm", "--arch", "sm_80")
    assert run["started_at"] == "2026-01-31T02:00:00Z"
    assert [(r["case"], r["params"], r["status"], r["time_us"], r["compile_ms"]) for r in run["results"]] == [
        ("gemm", {"tile": 8}, "unchecked", 2000, 1500),
        ("gemm", {"tile": 16}, "compile-error", None, 1500),
    ]
