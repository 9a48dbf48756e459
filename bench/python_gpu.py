"""Times the Python package on a GPU, beside its peers: python_gpu.py PART...

product, softmax, attention   the first call of a kernel, from empty caches. PART:TUNER,... chooses among the tuners:
                              kfarm, 24 (kfarm with that budget), triton, and threads (Triton, compiling in 16 threads).
call_cost                     the host's time for a call that is tuned already
shapes                        twelve shapes of a product, beside a run of all their variants. shapes:N sets the budget.
kernel_tuner                  variants a second through tune_kernel, beside Kernel Tuner's own

It needs PyTorch and Triton; the last needs kernel_tuner and cuda-python.
"""

# mypy: ignore-errors
import itertools
import os
import statistics
import sys
import tempfile
import time
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kfarm
import torch
import triton
import triton.language as tl
import triton_kernels
import tune_gpu
import yaml

HERE = Path(__file__).parent
TUNERS = "kfarm,24,threads,triton"
ROUNDS = 5


def empty_caches():
    folder = tempfile.mkdtemp(dir=SCRATCH.name)
    os.environ.update(KFARM_CACHE=folder, TRITON_CACHE_DIR=f"{folder}/triton", KFARM_DB=f"{folder}/kfarm.db")


def configs(warps, stages, **axes):
    points = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    return [triton.Config(p, num_warps=w, num_stages=s) for p in points for w in warps for s in stages]


def first_call(tuner, function, listed, grid, args):
    """A new JITFunction has compiled nothing. Gives the winner."""
    empty_caches()
    kernel = triton.jit(function.fn)
    if tuner in ("triton", "threads"):
        tuned = triton.autotune(listed, [])(kernel)
    else:
        tuned = kfarm.autotune(listed, [], budget=int(tuner) if tuner.isdigit() else None)(kernel)
    torch.cuda.synchronize()
    start = time.perf_counter()
    if tuner == "threads":
        with ThreadPoolExecutor(16) as pool, triton.AsyncCompileMode(pool):
            tuned.warmup(*args, grid=grid)
    tuned[grid](*args)
    torch.cuda.synchronize()
    seconds, result = time.perf_counter() - start, getattr(tuned, "result", None)
    statuses = dict(Counter(trial.status for trial in result)) if result else "unchecked"
    print(f"{function.__name__} by {tuner}: {seconds:.2f} s; {tuned.best_config}; {statuses}", flush=True)
    return tuned.best_config


def compare(tuners, function, listed, grid, args, want):
    """The first argument is the output. The winners are then timed in turns, by Triton's timer."""
    # Triton's first launch in a process builds its own helpers, which would count against whoever came first.
    double[(1,)](args[0], args[0], 1, 1, 32)
    winners = {}
    for tuner in tuners.split(","):
        winners[tuner] = first_call(tuner, function, listed, grid, (args[0].zero_(), *args[1:]))
        torch.testing.assert_close(args[0], want, rtol=2e-2, atol=2e-2 * float(want.float().std()))
    times = {config: [] for config in winners.values()}
    for _, config in itertools.product(range(ROUNDS), times):
        launch = lambda: function[grid](*args, **config.all_kwargs())  # noqa: B023, E731
        times[config].append(1000 * triton.testing.do_bench(launch, warmup=5, rep=20, return_mode="median"))
    print(
        *(f"{tuner}'s winner: {statistics.median(times[c]):.1f} us" for tuner, c in winners.items()),
        sep="; ",
        flush=True,
    )


def product(tuners=TUNERS, n=4096):
    a, b = (torch.randn(n, n, device="cuda", dtype=torch.half) for _ in range(2))
    listed = configs([4, 8], [3, 4], BM=[64, 128, 256], BN=[64, 128, 256], BK=[32, 64, 128])
    listed = [config for config in listed if min(config.kwargs["BM"], config.kwargs["BN"]) < 256]
    args, want = (torch.zeros(n, n, device="cuda"), a, b, n), a.float() @ b.float().T
    compare(tuners, triton_kernels.gemm, listed, lambda meta: (n // meta["BN"], n // meta["BM"]), args, want)


def softmax(tuners=TUNERS, rows=4096, columns=16384):
    x = torch.randn(rows, columns, device="cuda", dtype=torch.half)
    listed = configs([2, 4, 8, 16], [1], BLOCK=[512, 1024, 2048, 4096, 8192])
    compare(tuners, triton_kernels.softmax, listed, (rows,), (torch.empty_like(x), x, columns), x.softmax(1))


def attention(tuners=TUNERS, heads=32, length=4096, width=64):
    q, k, v = (torch.randn(1, heads, length, width, device="cuda", dtype=torch.half) for _ in range(3))
    want = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    listed, args = configs([4, 8], [2, 3, 4], BM=[64, 128], BN=[32, 64, 128]), (q.clone(), q, k, v, length, width)
    compare(tuners, triton_kernels.attention, listed, lambda meta: (length // meta["BM"], heads), args, want)


@triton.jit
def double(y, x, step, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(y + i, 2 * tl.load(x + i * step, mask=i < n), mask=i < n)


def call_cost(n=1 << 16, calls=500):
    empty_caches()
    x, y = torch.randn(2 * n, device="cuda"), torch.zeros(n, device="cuda")
    listed = configs([4], [3], B=[256, 1024])
    for name, decorator in (("kfarm", kfarm.autotune), ("triton", triton.autotune)):
        launch, args = decorator(listed, ["n"])(double)[lambda meta: (n // meta["B"],)], (y, x[::2], 2, n)
        launch(*args)
        seconds = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            for _ in range(calls):
                launch(*args)
            seconds.append(time.perf_counter() - start)
        print(f"{name}: {min(seconds) / calls * 1e6:.1f} us of the host's time for a call", flush=True)


def search_shapes(budget):
    start, options = time.perf_counter(), {"db": f"{os.environ['KFARM_DB']}-{budget}", "on": "gpu", "progress": False}
    result = kfarm.tune(HERE / "triton_shapes.yaml", budget=int(budget), **options)
    print(f"budget {budget}: {len(result)} trials in {time.perf_counter() - start:.1f} s", flush=True)
    return result.shapes


def shapes(*budgets):
    """A winner is judged by its time in a run of every variant, beside the least there."""
    empty_caches()
    found = [search_shapes(budget) for budget in budgets or [100]]
    with warnings.catch_warnings(record=True):
        whole = kfarm.run(HERE / "triton_shapes.yaml", on="gpu", progress=False)
    for searches in zip(*found, strict=True):
        times = {
            trial.variant: trial.time_us for trial in whole if trial.case == searches[0].best.case and trial.time_us
        }
        least = min(times.values())
        cells = [f"{len(search)} trials, {times[search.best.variant] / least - 1:+.1%}" for search in searches]
        print(searches[0].shape, f"best of {len(times)}: {least:.1f} us", *cells, sep="; ", flush=True)


def kernel_tuner(*names):
    """Neither checks the outputs. Making the arguments is not timed."""
    import kernel_tuner

    for name in names or ("transpose", "sgemm"):
        suite = HERE.parent / f"suites/timing/{name}.yaml"
        case = yaml.safe_load(suite.read_text())["cases"][0]
        sizes = {name: size["gpu"] for name, size in case["sizes"].items()}
        args, params, options = tune_gpu.peer_problem(name, sizes)
        options["restrictions"] = case["constraints"] + options.get("restrictions", [])
        call = name, str(suite.parent / case["source"]), (sizes["n"],) * 2, args, case["params"] | params
        for package in (kfarm, kernel_tuner):
            empty_caches()
            start = time.perf_counter()
            rows, env = package.tune_kernel(*call, lang="nvcuda", quiet=True, **options)
            seconds = time.perf_counter() - start
            rate, best = len(rows) / seconds, env["best_config"]["time"]
            print(f"{name} by {package.__name__}: {len(rows)} variants, {rate:.2f} a second; best {best:.4f} ms")


SCRATCH = tempfile.TemporaryDirectory()
PARTS = {part.__name__: part for part in (product, softmax, attention, call_cost, shapes, kernel_tuner)}

if __name__ == "__main__":
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    for word in sys.argv[1:]:
        name, *words = word.split(":")
        PARTS[name](*words)
