"""Kernel Tuner's `tune_kernel`, as a case. Its expressions and lambdas are evaluated here, and sent as tables."""

from __future__ import annotations

import functools
import inspect
import math
import re
import statistics
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._arrays import is_array
from ._case import Case, Keys, stays_on_gpu
from ._command import Error, only_device
from ._results import Run, Trial
from ._table import Point, plain_number, product, tabulate
from ._tune import run_suite, search_suite

BLOCK_NAMES = ("block_size_x", "block_size_y", "block_size_z")
BLOCK_DEFAULTS = (256, 1, 1)
MOST_THREADS = 1024
USUAL_BUDGET = 100
RTOL = 1e-5  # numpy.allclose's, with which Kernel Tuner verifies
GUIDED_STRATEGIES = {
    *"adaptive_tabu_greywolf basinhopping bayes_opt diff_evo dual_annealing firefly_algorithm".split(),
    *"genetic_algorithm greedy_ils greedy_mls hybrid_vndx minimize mls ordered_greedy_mls pso".split(),
    *"simulated_annealing skopt".split(),
}
REMEDIES = {
    "verify": "outputs are compared on the device; give `answer` and `atol`",
    "platform": "it is for OpenCL",
    "texmem_args": "CUDA 12 removed texture references; kfarm.tune takes texture objects",
    "compiler": "set KFARM_TOOLCHAIN to choose a CUDA toolkit",
    "log": "the trials are stored in kfarm's database",
    "iterations": "kfarm takes samples until it knows the median",
    "cache": "the trials are stored in kfarm's database, and builds in its cache",
    "simulation_mode": "use `kfarm tune --replay FILE`",
    "parallel": "kfarm always compiles in parallel; set KFARM_FARM for more GPUs",
    "observers": "the row's `kfarm` has the registers, clocks and power limit",
    "objectives": "use kfarm.tune with `objective`",
}
Config = dict[str, Any]


def _substitute(text: str, spell: Callable[[str], str], names: Iterable[str]) -> str:
    known = set(names)
    return re.sub(r"[A-Za-z_]\w*", lambda word: spell(word[0]) if word[0] in known else word[0], text)


_compiled = functools.lru_cache(maxsize=256)(lambda text: compile(text.strip(), "<expression>", "eval"))


def _evaluate(formula: Any, point: Point) -> Any:
    """Text is the caller's own Python, as a lambda is."""
    if isinstance(formula, str):
        return eval(_compiled(formula), dict(point))
    return formula(dict(point)) if callable(formula) else formula


def _as_test(restriction: Any, names: Sequence[str]) -> Callable[[Point], Any]:
    """A function takes the params by their names, or in their order, or as one dict."""
    if isinstance(restriction, str):
        return functools.partial(_evaluate, restriction)
    if not callable(restriction):
        raise Error(f"a restriction is text or a function, and {restriction!r} is neither")
    wanted = list(inspect.signature(restriction).parameters.values())
    if wanted and all(parameter.name in names for parameter in wanted):
        return lambda point: restriction(**{parameter.name: point[parameter.name] for parameter in wanted})
    if len(wanted) == 1 and wanted[0].kind == inspect.Parameter.POSITIONAL_OR_KEYWORD:
        return functools.partial(_evaluate, restriction)
    return lambda point: restriction(*point.values())


def _holds(test: Callable[[Point], Any], point: Point) -> bool:
    try:
        return bool(test(point))
    except ZeroDivisionError:
        return False


def _restrict(axes: Mapping[str, Sequence[Any]], tests: list[Callable[[Point], Any]]) -> tuple[list[Config], list[str]]:
    """The points that pass, and a constraint for each test. A test sees only what passed those before it."""
    points, constraints = list(product(axes)), []
    for test in tests:
        verdicts = [_holds(test, point) for point in points]
        if not any(verdicts):
            raise Error("no configuration meets the restrictions, with a block of at most 1024 threads")
        if not all(verdicts):
            constraints.append(tabulate(points, verdicts))
            points = [point for point, verdict in zip(points, verdicts, strict=True) if verdict]
    return points, constraints


def _divisor(formula: Any, point: Point) -> Any:
    if isinstance(formula, Iterable) and not isinstance(formula, str):
        return math.prod(_divisor(factor, point) for factor in formula)
    return int(_evaluate(formula, point)) if isinstance(formula, str) else _evaluate(formula, point)


def _grid(problem_size: Any, divisors: Sequence[Any], block_names: Sequence[str], point: Point) -> list[int]:
    sizes = problem_size(dict(point)) if callable(problem_size) else problem_size
    sizes = list(sizes) if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]
    if not 1 <= len(sizes) <= 3:
        raise Error(f"problem_size has one to three dimensions, not {len(sizes)}")
    return [
        math.ceil(int(_evaluate(size, point)) / (point.get(name, 1) if divisor is None else _divisor(divisor, point)))
        for size, divisor, name in zip([*sizes, 1, 1], divisors, block_names, strict=False)
    ]


def _defined(formula: Any, point: Point) -> str:
    if callable(formula):
        return str(formula(dict(point)))
    return _substitute(str(formula), lambda name: str(point[name]), point)


def _is_by_columns(value: Any) -> bool:
    return isinstance(value, np.ndarray) and bool(np.isfortran(value))


def _as_it_lies(value: Any) -> Any:
    """Kernel Tuner copies an array's memory, so one in Fortran's order stays so."""
    return value.T if _is_by_columns(value) else value


def _add_arguments(case: Case, arguments: Sequence[Any], answer: Sequence[Any] | None, checks_all: bool) -> None:
    if not isinstance(arguments, (list, tuple)):
        raise Error("`arguments` must be a list")
    if answer is not None and len(answer) != len(arguments):
        raise Error(f"`answer` has {len(answer)} items for {len(arguments)} arguments; give None for each input")
    # Kernel Tuner gives each argument a buffer of its own, even where two are one array.
    named = {f"arg{index}": value for index, value in enumerate(arguments)}
    case.keys["args"] = [item for name, value in named.items() for item in case.items({name: _as_it_lies(value)})]
    expect = {
        name: np.reshape(want, named[name].shape).T
        if _is_by_columns(named[name]) and np.size(want) == named[name].size
        else want
        for name, want in zip(named, answer or [], strict=False)
        if want is not None
    }
    case.mark_outputs(expect, [name for name, value in named.items() if checks_all and not expect and is_array(value)])


def _search_options(strategy: Any, given: Mapping[str, Any], size: int) -> Keys | None:
    """None to run every configuration."""
    if strategy not in (None, "brute_force", "random_sample", *GUIDED_STRATEGIES):
        raise Error(f"kfarm.tune_kernel has no strategy {strategy!r}")
    if unknown := set(given) - {"max_fevals", "time_limit", *(["fraction"] if strategy == "random_sample" else [])}:
        raise Error(f"kfarm.tune_kernel cannot honour the strategy_options {', '.join(sorted(unknown))}")
    options = {"time": f"{given['time_limit']}s" if "time_limit" in given else None, "no_warm_start": True}
    most = min(given.get("max_fevals", size), size)
    if strategy in (None, "brute_force"):
        return {**options, "strategy": "exhaustive", "budget": most} if given else None
    if strategy == "random_sample":
        budget = most if "max_fevals" in given else math.ceil(size * given.get("fraction", 0.1))
        return {**options, "strategy": "random", "budget": budget, "no_previews": True}
    return {**options, "budget": most if given else min(most, USUAL_BUDGET)}


def _row(trial: Trial, point: Point, metrics: Mapping[str, Any]) -> Config:
    """Times are in milliseconds. A failure has Kernel Tuner's word for it in their place."""
    row = {**point, "compile_time": trial.compile_ms or 0.0, "timestamp": trial.finished_at}
    # Kernel Tuner's writers of files ask for these, and kfarm does not measure them for one configuration.
    row |= dict.fromkeys(["benchmark_time", "verification_time", "strategy_time", "framework_time"], 0.0)
    if trial.status in ("pass", "unchecked") and trial.time_us is not None:
        times = [sample / 1000 for sample in trial.samples_us or [trial.time_us]]
        row.update(time=statistics.fmean(times), times=times, benchmark_time=sum(times))
        for name, formula in metrics.items():
            row[name] = _evaluate(formula, row)
    else:
        row["time"] = row["__error__"] = (
            "Compilation" if trial.status == "compile-error" else "Runtime"
        ) + "FailedConfig"
    return {**row, "kfarm": dict(trial)}


def _rows(result: Run, axes: Mapping[str, Sequence[Any]], metrics: Mapping[str, Any]) -> list[Config]:
    """The command gives a value back in its own type, such as 1 for "1"; a row has the caller's."""
    originals = {name: {**{str(v): v for v in values}, **{v: v for v in values}} for name, values in axes.items()}

    def original(name: str, value: Any) -> Any:
        return originals[name].get(value, originals[name].get(str(value), value))

    ran = (trial for trial in result if trial.status != "not-run")
    return [_row(trial, {name: original(name, trial.params[name]) for name in axes}, metrics) for trial in ran]


def _describe(row: Config, names: Iterable[str]) -> str:
    shown = {name: f"{row[name]:.3f}" if isinstance(row[name], float) else row[name] for name in names if name in row}
    return ", ".join(f"{k}={v}{'ms' if k == 'time' and '__error__' not in row else ''}" for k, v in shown.items())


def _check_results(result: Run, has_answer: bool) -> None:
    wrong = [trial for trial in result if trial.status == "wrong"]
    if wrong and has_answer:
        raise Error(f"Kernel result verification failed for {wrong[0].params}: {wrong[0].message}", result)
    if wrong:
        warnings.warn(
            f"{len(wrong)} configurations disagree with the first, and have no time; give `answer`", stacklevel=3
        )
    if all(trial.time_us is None for trial in result):
        first = result.results[0]
        raise Error(f"no configuration could be timed; {first.params} is {first.status}: {first.message}", result)


def tune_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    tune_params: Mapping[str, Iterable[Any]],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    restrictions: Any = None,
    answer: Sequence[Any] | None = None,
    atol: float = 1e-6,
    verify: None = None,
    verbose: bool = False,
    lang: str | None = None,
    device: int = 0,
    *,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    strategy: str | None = None,
    strategy_options: Mapping[str, Any] | None = None,
    metrics: Mapping[str, Any] | None = None,
    objective: str | None = None,
    objective_higher_is_better: bool | None = None,
    seed: int | None = None,
    **others: Any,
) -> tuple[list[Config], Config]:
    """Kernel Tuner's call for a CUDA kernel. It gives a row for each configuration, and `env` with `best_config`."""
    _refuse({"verify": verify, **others}, lang)
    metrics, objective = metrics or {}, objective or "time"
    axes = {name: list(dict.fromkeys(map(plain_number, values))) for name, values in tune_params.items()}
    block_names = [*(block_size_names or []), *BLOCK_NAMES[len(block_size_names or []) :]]
    block = dict(zip(block_names, BLOCK_DEFAULTS, strict=True))
    listed = restrictions if isinstance(restrictions, (list, tuple)) else [restrictions] if restrictions else []
    tests = [_as_test(restriction, list(axes)) for restriction in listed]
    tests.append(lambda point: math.prod(int(point.get(name, size)) for name, size in block.items()) <= MOST_THREADS)
    points, constraints = _restrict(axes, tests)
    search = _search_options(strategy, strategy_options or {}, len(points))
    higher_is_better = _direction(objective, objective_higher_is_better, metrics, search)

    case = Case(re.sub(r"<.*", "", kernel_name), stays_on_gpu({}))
    grids = [_grid(problem_size, (grid_div_x, grid_div_y, grid_div_z), block_names, point) for point in points]
    grid = [tabulate(points, extents) for extents in zip(*grids, strict=True)]
    case.update(
        {
            "entry": _substitute(kernel_name, lambda name: f"${{{name}}}", axes),
            "source": _one_source(kernel_source),
            "backend": "vendor",
            "constraints": constraints,
            "grid": grid,
            "block": [name if name in axes else size for name, size in block.items()],
            "tolerance": {"rtol": RTOL, "atol": atol},
            "globals": case.items({name: _as_it_lies(value) for name, value in (cmem_args or {}).items()}),
            "shared_bytes": tabulate(points, [int(_evaluate((smem_args or {}).get("size", 0), p)) for p in points]),
        }
    )
    if defines is None:
        untuned = {name: size for name, size in block.items() if name not in axes}
        grid_sizes = {f"grid_size_{axis}": extent for axis, extent in zip("xyz", grid, strict=True)}
        case.update({"params": axes, "defines": {**grid_sizes, **untuned, "kernel_tuner": 1}})
    else:
        macros = {name: tabulate(points, [_defined(value, p) for p in points]) for name, value in defines.items()}
        case.update({"vars": axes, "defines": macros})
    _add_compiler_options(case, compiler_options or [])
    _add_arguments(case, arguments, answer, checks_all=search is not None)
    case.name_sizes()

    env = only_device(device)
    with case.lending():
        if search is None:
            result = run_suite(case, {}, not quiet, env)
        else:
            result = search_suite(case, {**search, "seed": seed}, not quiet, env)
    _check_results(result, any(value is not None for value in answer or []))
    rows = _rows(result, axes, metrics)
    timed = [row for row in rows if "__error__" not in row]
    best = (max if higher_is_better else min)(timed, key=lambda row: row[objective])
    if not quiet:
        shown = [*axes, "time", *metrics]
        print(*(_describe(row, shown) for row in (rows if verbose else timed)), sep="\n")
        print(f"best performing configuration:\n{_describe(best, shown)}")
    return rows, _environment(result, best, compiler_options)


def _refuse(options: Mapping[str, Any], lang: str | None) -> None:
    for name, value in options.items():
        if name not in REMEDIES:
            raise TypeError(f"tune_kernel() got an unexpected keyword argument '{name}'")
        if value and (name, value) != ("iterations", 7):
            raise Error(f"kfarm.tune_kernel cannot honour `{name}`: {REMEDIES[name]}")
    if lang and lang.upper() not in ("CUDA", "CUPY", "NVCUDA", "PYCUDA"):
        raise Error(f"kfarm.tune_kernel tunes CUDA kernels, and cannot honour lang={lang!r}")


def _direction(objective: str, given: bool | None, metrics: Mapping[str, Any], search: Keys | None) -> bool:
    """Whether higher is better. A guided search aims at the time, so it serves no other objective but a rate."""
    if objective != "time" and objective not in metrics:
        raise Error(f"the objective {objective!r} is neither 'time' nor one of `metrics`")
    is_rate = bool(re.fullmatch(r"\w+/s|\w*FLOPS", objective))
    if given is None and objective != "time" and not is_rate:
        raise Error(f"give objective_higher_is_better for the objective {objective!r}")
    higher = is_rate if given is None else given
    if search is not None and (objective != "time" and not is_rate or higher != is_rate):
        raise Error(f"a search aims at the least time; leave out the strategy to choose by {objective!r}")
    return higher


def _one_source(source: Any) -> Any:
    if isinstance(source, (list, tuple)) and len(source) == 1:
        source = source[0]
    if callable(source) or isinstance(source, (list, tuple)):
        raise Error(
            "kfarm.tune_kernel takes one source, as text or a path; it can #include others, and test the params"
        )
    return source


def _add_compiler_options(case: Case, options: Sequence[str]) -> None:
    """The suite is not in the caller's folder, so a folder of headers needs its whole path."""
    text = " ".join(options)
    folder_option = r"(?:^|(?<=\s))(?:-I\s*|--include-path[= ])(\S+)"
    case.update({"include_dirs": re.findall(folder_option, text)})
    if rest := re.sub(folder_option, "", text).strip():
        case.keys["flags"] = [rest]


def _environment(result: Run, best: Config, compiler_options: Sequence[str] | None) -> Config:
    trial = best["kfarm"]
    if trial["time_from"] != "gpu":
        warnings.warn("no GPU was found, so the times are the simulator's estimates", stacklevel=3)
    return {
        "device_name": trial["device"],
        "compute_capability": re.sub(r"\D", "", trial["arch"]),
        "compiler_options": list(compiler_options or []),
        "total_compile_time": sum(other.compile_ms or 0 for other in result),
        "best_config": best,
        "kfarm_run": result.run,
    }
