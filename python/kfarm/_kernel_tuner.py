"""Kernel Tuner's `tune_kernel` and `run_kernel`: which configurations run, how they are checked, and their rows."""

from __future__ import annotations

import inspect
import math
import re
import statistics
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _driver
from ._arrays import is_array
from ._case import Case, Keys, stays_on_gpu
from ._command import Error, only_device
from ._handover import Handover
from ._kernel_tuner_cache import Cache
from ._kernel_tuner_case import Config, Problem, evaluate, expect_answer
from ._results import Run, Trial
from ._table import is_same
from ._tune import run_suite, search_suite
from .util import get_config_string

USUAL_BUDGET, USUAL_ITERATIONS = 100, 7
GUIDED_STRATEGIES = {
    *"adaptive_tabu_greywolf basinhopping bayes_opt diff_evo dual_annealing firefly_algorithm".split(),
    *"genetic_algorithm greedy_ils greedy_mls hybrid_vndx minimize mls ordered_greedy_mls pso".split(),
    *"simulated_annealing skopt".split(),
}
REMEDIES = {
    "platform": "it is for OpenCL",
    "compiler": "set KFARM_TOOLCHAIN to choose a CUDA toolkit",
    "log": "the trials are stored in kfarm's database",
    "objectives": "use kfarm.tune with `objective`",
}
TIMINGS = ("compile_time", "benchmark_time", "verification_time", "strategy_time", "framework_time")


def _refuse(lang: str | None, **options: Any) -> None:
    for name, value in options.items():
        if value:
            raise Error(f"kfarm cannot honour `{name}`: {REMEDIES[name]}")
    if lang and lang.upper() not in ("CUDA", "CUPY", "NVCUDA", "PYCUDA"):
        raise Error(f"kfarm tunes CUDA kernels and runs no host code, so it cannot honour lang={lang!r}")


def _search_options(strategy: Any, given: Mapping[str, Any], size: int) -> Keys | None:
    """None to run every configuration."""
    strategy = strategy.__name__.rpartition(".")[2] if inspect.ismodule(strategy) else strategy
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


def _direction(objective: str, given: bool | None, known: Sequence[str] | None, search: Keys | None) -> bool:
    """Whether higher is better. A guided search aims at the time, so it serves no other objective but a rate."""
    if objective != "time" and known is not None and objective not in known:
        raise Error(f"the objective {objective!r} is neither 'time' nor one of `metrics`")
    is_rate = bool(re.fullmatch(r"\w+/s|\w*FLOPS", objective))
    if given is None and objective != "time" and not is_rate:
        raise Error(f"give objective_higher_is_better for the objective {objective!r}")
    higher = is_rate if given is None else given
    if search is not None and (objective != "time" and not is_rate or higher != is_rate):
        raise Error(f"a search aims at the least time; leave out the strategy to choose by {objective!r}")
    return higher


class _Checks:
    """What the caller wants to know of each configuration's outputs."""

    def __init__(self, answer: Sequence[Any] | None, atol: float, verify: Any, observers: Iterable[Any]) -> None:
        self.answer, self.atol, self._verify = answer, atol, verify
        self._observers = [observer for observer in observers if hasattr(observer, "process_output")]
        others = {type(observer).__name__ for observer in observers if observer not in self._observers}
        self.counts_registers = "RegisterObserver" in others
        if others := others - {"RegisterObserver"}:
            raise Error(
                f"kfarm cannot honour `observers` that watch a launch, as {', '.join(sorted(others))} does: that is in "
                "another process. A row's `kfarm` has the clocks and the power limit"
            )
        self.need_outputs = bool(verify or self._observers)

    def is_answered(self, index: int) -> bool:
        return self.answer is not None and self.answer[index] is not None

    def shown(self, arguments: Sequence[Any]) -> list[int]:
        return [i for i, value in enumerate(arguments) if (self.is_answered(i) if self.answer else is_array(value))]

    def look(self, shown: list[Any]) -> Config | None:
        """What the observers found, or None if the outputs are wrong."""
        found: Config = {}
        for observer in self._observers:
            observer.process_output(self.answer, shown)
            found |= observer.get_results()
        if not self._verify:
            return found
        takes_atol = any(
            p.name == "atol" or p.kind == p.VAR_KEYWORD for p in inspect.signature(self._verify).parameters.values()
        )
        return found if self._verify(self.answer, shown, **({"atol": self.atol} if takes_atol else {})) else None


def _row(trial: Trial, point: Config, observed: Config, metrics: Mapping[str, Any]) -> Config:
    """Times are in milliseconds. A failure has Kernel Tuner's word for it in their place."""
    # Kernel Tuner's writers of files ask for all the timings, though kfarm measures only two for one configuration.
    row = {**point, **dict.fromkeys(TIMINGS, 0.0), "compile_time": trial.compile_ms or 0.0}
    if trial.status in ("pass", "unchecked") and trial.time_us is not None:
        times = [sample / 1000 for sample in trial.samples_us or [trial.time_us]]
        row.update(observed, time=statistics.fmean(times), times=times, benchmark_time=sum(times))
        for name, formula in metrics.items():
            row[name] = evaluate(formula, row)
    else:
        stage = "Compilation" if trial.status == "compile-error" else "Runtime"
        row["time"] = row["__error__"] = f"{stage}FailedConfig"
    return {**row, "timestamp": trial.finished_at}


def _point_of(trial: Trial, axes: Mapping[str, Sequence[Any]]) -> Config:
    """A row has the caller's own values."""
    return {k: next(v for v in axes[k] if is_same(v, trial.params[k])) for k in axes}


def _new_case(problem: Problem, device: int | None) -> Case:
    """Kernel Tuner would put the arguments on the GPU itself, so large ones may go there from the host."""
    case = Case(re.sub(r"<.*", "", problem.kernel_name), stays_on_gpu({}) and device is not None)
    case.host_arrays_gpu = device
    return case


def _selected(values: Sequence[Any], point: Config) -> list[Any]:
    """Kernel Tuner's `Tunable` stands for another array under each value of a param."""
    return [v.select_for_configuration(point) if hasattr(v, "select_for_configuration") else v for v in values]


@dataclass
class _Tuning:
    problem: Problem
    arguments: Sequence[Any]
    checks: _Checks
    metrics: Mapping[str, Any]
    search: Keys | None
    iterations: int
    device: int | None  # None for all
    progress: bool

    def measure(self, points: Sequence[Config]) -> list[Config]:
        groups: dict[tuple[int, ...], tuple[list[Any], list[Config]]] = {}
        for point in points:
            arguments = _selected(self.arguments, point)
            groups.setdefault(tuple(map(id, arguments)), (arguments, []))[1].append(point)
        if len(groups) > 1 and self.search:
            raise Error("a search takes one set of arguments; leave out the strategy, or the Tunable arguments")
        return [row for arguments, own in groups.values() for row in self._measure_on(arguments, own)]

    def _describe(self, arguments: Sequence[Any], points: Sequence[Config]) -> Case:
        case, checks = _new_case(self.problem, self.device), self.checks
        self.problem.describe(case, points, arguments, runs_all=not self.search)
        if not self.search or self.iterations != USUAL_ITERATIONS:
            case.keys["timing"] = {"samples": self.iterations}
        if not checks.need_outputs and any(map(checks.is_answered, range(len(arguments)))):
            expect_answer(case, arguments, checks.answer or [], checks.atol)
        elif self.search:
            # Only a variant that was checked can lead a search.
            expect_answer(case, [], [], checks.atol)
            arrays = [i for i, value in enumerate(arguments) if is_array(value) and not checks.is_answered(i)]
            case.mark_outputs({}, [f"arg{i}" for i in arrays])
        return case

    def _measure_on(self, arguments: Sequence[Any], points: Sequence[Config]) -> list[Config]:
        case, checks = self._describe(arguments, points), self.checks
        handover = Handover(case, arguments, checks.shown(arguments), checks.look) if checks.need_outputs else None
        env = {} if self.device is None else only_device(self.device)
        # On a GPU the simulator would only count each configuration's work, on cores that the compiles need.
        options = self.search or {"no_estimate": stays_on_gpu({}) and _driver.has_gpu()}
        with case.lending(keeps=False):
            result = (search_suite if self.search else run_suite)(case, options, self.progress, env)
        findings = handover.findings if handover else {}
        self._judge(result, findings)
        rows = []
        for trial in (trial for trial in result if trial.status != "not-run"):
            observed = {"num_regs": trial.registers} if self.checks.counts_registers else {}
            observed |= findings.get(trial.digest) or {}
            row = _row(trial, _point_of(trial, self.problem.axes), observed, self.metrics)
            rows.append({**row, "kfarm": {**trial, "run": result.run}})
        return rows

    def _judge(self, result: Run, findings: Mapping[str, Config | None]) -> None:
        for trial in result:
            if findings.get(trial.digest, {}) is None or (trial.status, trial.checked_against) == ("wrong", "expect"):
                cause = trial.message if trial.status == "wrong" else "`verify` refuses its outputs"
                raise Error(f"Kernel result verification failed for {trial.params}: {cause}", result)
        if wrong := sum(trial.status == "wrong" for trial in result):
            warnings.warn(f"{wrong} configurations disagree with the first, and have no time", stacklevel=5)
        if any(trial.time_from == "model" for trial in result):
            warnings.warn("no GPU was found, so the times are the simulator's estimates", stacklevel=5)


def _gather(tuning: _Tuning, cache: Cache | None, is_simulation: bool) -> list[Config]:
    """In the order of the space, or else of the search. Only a search measures again what the cache has."""
    problem = tuning.problem
    known = cache.rows if cache else {}
    missing = [point for point in problem.points if tuning.search or problem.key_of(point) not in known]
    if is_simulation and (missing or not cache):
        raise Error(
            "simulation_mode needs a `cache` with every configuration, and no strategy; see `kfarm tune --replay`"
        )
    measured = {problem.key_of(row): row for row in tuning.measure(missing)}
    for row in known.values():
        for name, formula in tuning.metrics.items():
            if isinstance(row.get("time"), float):
                row[name] = evaluate(formula, row)
    if cache and measured:
        cache.rows |= measured
        cache.save()
    rows = {**known, **measured}
    return (
        list(measured.values())
        if tuning.search
        else [rows[k] for k in map(problem.key_of, problem.points) if k in rows]
    )


def _choose_best(rows: Sequence[Config], objective: str, higher_is_better: bool) -> Config:
    timed = [row for row in rows if isinstance(row.get(objective), (int, float))]
    if not timed:
        first = rows[0].get("kfarm", {}) if rows else {}
        cause = f"{first.get('params')} is {first.get('status')}: {first.get('message')}"
        raise Error(f"no configuration has a {objective}; {cause}")
    return (max if higher_is_better else min)(timed, key=lambda row: row[objective])


def _environment(rows: Sequence[Config], best: Config, cache: Cache | None) -> Config:
    trial = best.get("kfarm", {})
    return {
        "device_name": trial.get("device") or (cache.head["device_name"] if cache else None),
        "compute_capability": re.sub(r"\D", "", trial.get("arch", "")),
        **{f"total_{name}": sum(row.get(name, 0) for row in rows) for name in TIMINGS},
        "best_config": best,
        "kfarm_run": trial.get("run"),
    }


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
    verify: Callable[..., Any] | None = None,
    verbose: bool = False,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    log: None = None,
    iterations: int = USUAL_ITERATIONS,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    strategy: Any = None,
    strategy_options: Mapping[str, Any] | None = None,
    cache: Any = None,
    metrics: Mapping[str, Any] | None = None,
    simulation_mode: bool | None = None,
    parallel: bool | int | None = None,
    observers: Sequence[Any] | None = None,
    objective: str | None = None,
    objective_higher_is_better: bool | None = None,
    objectives: None = None,
    seed: int | None = None,
) -> tuple[list[Config], Config]:
    """Kernel Tuner's call for a CUDA kernel. It gives a row for each configuration, and `env` with `best_config`."""
    _refuse(lang, platform=platform, compiler=compiler, log=log, objectives=objectives)
    _check_arguments(arguments, answer)
    metrics, objective = metrics or {}, objective or "time"
    memories, divisors = (smem_args, cmem_args, texmem_args), (grid_div_x, grid_div_y, grid_div_z)
    problem = Problem(
        kernel_name, kernel_source, problem_size, divisors, block_size_names, *memories, compiler_options, defines
    )
    problem.set_space(tune_params, restrictions)
    search = _search_options(strategy, strategy_options or {}, len(problem.points))
    higher_is_better = _direction(objective, objective_higher_is_better, [*metrics] if not observers else None, search)
    checks = _Checks(answer, atol, verify, observers or [])
    search = search and {**search, "seed": seed}
    tuning = _Tuning(problem, arguments, checks, metrics, search, iterations, None if parallel else device, not quiet)
    stored = Cache(cache, problem, objective, None if simulation_mode else _device_name(device)) if cache else None

    rows = _gather(tuning, stored, bool(simulation_mode))
    best = _choose_best(rows, objective, higher_is_better)
    if not quiet:
        shown = [*problem.axes, "time", objective, *metrics]
        for row in rows:
            if verbose or isinstance(row.get("time"), float):
                print(get_config_string(row, shown, {"time": "ms"}))
        print(f"best performing configuration:\n{get_config_string(best, shown, {'time': 'ms'})}")
    env = {"compiler_options": list(compiler_options or []), "iterations": iterations}
    return rows, {**env, **_environment(rows, best, stored)}


def _check_arguments(arguments: Any, answer: Sequence[Any] | None) -> None:
    if not isinstance(arguments, (list, tuple)):
        raise Error("`arguments` must be a list")
    if answer is not None and len(answer) != len(arguments):
        raise Error(f"`answer` has {len(answer)} items for {len(arguments)} arguments; give None for each input")


def _device_name(device: int) -> str | None:
    """As results have it; None where a farm chooses."""
    return None if not stays_on_gpu({}) else _driver.device_name(device) if _driver.has_gpu() else "sim"


def run_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    params: Mapping[str, Any],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    log: None = None,
) -> list[Any]:
    """Kernel Tuner's call that launches one configuration. It gives the arguments as that left them, on the host."""
    _refuse(lang, platform=platform, compiler=compiler, log=log)
    _check_arguments(arguments, None)
    memories, divisors = (smem_args, cmem_args, texmem_args), (grid_div_x, grid_div_y, grid_div_z)
    problem = Problem(
        kernel_name, kernel_source, problem_size, divisors, block_size_names, *memories, compiler_options, defines
    )
    problem.set_space({name: [value] for name, value in params.items()}, None)
    case, arguments = _new_case(problem, device), _selected(arguments, dict(params))
    problem.describe(case, problem.points, arguments)
    case.keys["timing"] = {"samples": 1}
    handover = Handover(case, arguments, range(len(arguments)), list)
    with case.lending(keeps=False):
        result = run_suite(case, {"no_estimate": True}, False, only_device(device))
    (trial,) = result
    if trial.status != "unchecked":
        raise Error(f"{kernel_name} is {trial.status}: {trial.message}", result)
    return handover.findings[trial.digest]
