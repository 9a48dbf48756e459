"""`autotune`, which stands in for triton.autotune: kfarm chooses the configuration, and Triton launches it."""

from __future__ import annotations

import contextlib
import copy
import hashlib
import json
import os
import types
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _driver
from ._arrays import array_of, is_descriptor, tensor_of
from ._case import stays_on_gpu
from ._command import Error, only_device
from ._results import Search
from ._scratch import write_whole
from ._tune import OPTIONS, search_suite

if TYPE_CHECKING:
    from ._triton_case import TritonCase
    from ._triton_source import Standalone

MOST_BASELINES = 4
BATCHES, LARGEST_BATCH = 3, 16


def _cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kfarm"
    folder = Path(os.environ.get("KFARM_CACHE") or usual) / "autotune"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _as_it_is_now(value: Any) -> Any:
    """The next configuration's hook may give a descriptor another block."""
    if not is_descriptor(value):
        return value
    kept = copy.copy(value)
    kept.block_shape = list(value.block_shape)
    return kept


def _kind(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_kind(item) for item in value]
    array = array_of(value)
    return type(value).__name__, str(getattr(value, "dtype", None)), str(getattr(array, "dtype", None))


def _fingerprint(function: Any) -> Any:
    """What a Python function does, wherever it stands in its file; not what the functions that it calls do."""
    code = getattr(function, "__code__", function)
    if not isinstance(code, types.CodeType):
        return type(function).__name__
    constants = [_fingerprint(c) if isinstance(c, types.CodeType) else c for c in code.co_consts]
    ordered = [sorted(map(repr, c)) if isinstance(c, frozenset) else c for c in constants]
    return code.co_code.hex(), code.co_names, ordered


def _search(case: TritonCase, options: Mapping[str, Any], progress: bool, env: Mapping[str, str]) -> Search:
    result = search_suite(case, options, progress, env)
    if result.json["interrupted"]:
        raise KeyboardInterrupt
    return result


def _search_for_majority(case: TritonCase, search: Callable[[], Search]) -> Search:
    """The command trusts its baseline. Here that is just the first of a list, so most others must bear it out."""
    candidates, causes, have_differed = list(range(len(case.points))), [], False
    for _ in range(MOST_BASELINES):
        case.keys["baseline"] = case.points[candidates.pop(0)]
        try:
            result = search()
        except Error as error:
            if not isinstance(error.result, Search):
                raise
            result = error.result
        statuses = {case.index_of(trial.params): trial.status for trial in result}
        counts = {status: list(statuses.values()).count(status) for status in ("pass", "wrong", "unchecked")}
        is_yardstick = (
            result.baseline is not None and result.baseline.status == "unchecked" and counts["unchecked"] == 1
        )
        if is_yardstick and 1 + counts["pass"] > counts["wrong"] and result.json["best"]:
            return result
        others = [trial for trial in result if trial.status not in ("pass", "unchecked")] or result.results[-1:]
        causes += [f"{trial.params} is {trial.status}: {trial.message}" for trial in others[:1]]
        candidates = [index for index in candidates if statuses.get(index, "wrong") in ("wrong", "unchecked")]
        have_differed |= counts["wrong"] > 0 or counts["unchecked"] > 1
        if not candidates:
            break
    remedy = "no configuration ran and agreed with most of the others; give `reference`, or `rtol` and `atol`"
    raise Error(
        "\n".join(
            [remedy if have_differed else "no configuration could be built, run and timed", *dict.fromkeys(causes)]
        ),
        result,
    )


class Autotuned:
    """A kernel that is called as Triton's are: `kernel[grid](*args)`."""

    def __init__(self, fn: Any, configs: Sequence[Any], key: Sequence[str], settings: dict[str, Any]) -> None:
        import triton

        self.fn, self.keys, self._settings = fn, list(key), settings
        self.configs = list(configs) or [triton.Config({})]
        self._heuristics: list[tuple[str, Any]] = []
        while isinstance(fn, triton.runtime.Heuristics):
            self._heuristics += fn.values.items()
            fn = fn.fn
        # Under TRITON_INTERPRET, Python runs the kernel, so no configuration is faster than another.
        self._is_interpreted = type(fn).__name__ == "InterpretedFunction"
        if not isinstance(fn, triton.JITFunction) and not self._is_interpreted:
            raise Error("@kfarm.autotune goes above @triton.jit, with at most @triton.heuristics between them")
        if any(getattr(config, "ir_override", None) for config in self.configs):
            raise Error("kfarm.autotune cannot honour a Config's ir_override")
        self._function, self.base_fn = fn, fn.fn
        self.arg_names: list[str] = fn.arg_names
        if unknown := {*settings["reset_to_zero"]} - {*self.arg_names}:
            raise Error(f"{fn.fn.__name__} has no argument {', '.join(sorted(unknown))}")
        self._key_places = [(self.arg_names.index(name), name) for name in self.keys if name in self.arg_names]
        self._launches: dict[tuple[Any, ...], tuple[Any, dict[str, Any]]] = {}
        self.best_config: Any = None
        self.result: Search | None = None

    @property
    def cache(self) -> dict[tuple[Any, ...], Any]:
        """The configuration of each key so far."""
        return {key: config for key, (config, _) in self._launches.items()}

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        return lambda *args, **kwargs: self.run(*args, grid=grid, **kwargs)

    def _key(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, ...]:
        values = [args[place] if place < len(args) else kwargs.get(name) for place, name in self._key_places]
        return (*values, *[value.dtype for value in (*args, *kwargs.values()) if hasattr(value, "dtype")])

    def _named(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        return {**dict(zip(self.arg_names, args, strict=False)), **kwargs}

    def run(self, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> Any:
        key = self._key(args, kwargs)
        if key not in self._launches:
            if (config := self.choose(grid, *args, **kwargs)) is None:
                return None
            self._launches[key] = config, config.all_kwargs()
            self._reset({**self._named(args, kwargs), **config.all_kwargs()})
        config, constants = self._launches[key]
        self.best_config = config
        if config.pre_hook:
            config.pre_hook({**self._named(args, kwargs), **constants})
        return self.fn.run(*args, grid=grid, warmup=warmup, **kwargs, **constants)

    def warmup(self, *args: Any, **kwargs: Any) -> list[Any]:
        """Has Triton compile every configuration in this process."""
        configs = self._prune(self._named(args, {}), kwargs)
        return [self.fn.warmup(*args, **kwargs, **config.all_kwargs()) for config in configs]

    def _reset(self, named: dict[str, Any]) -> None:
        """triton.autotune does this after tuning, and a first call may count on it."""
        if len(self.configs) == 1:
            return
        if self._settings["pre_hook"]:
            self._settings["pre_hook"](named, reset_only=True)
        for name in self._settings["reset_to_zero"]:
            if named[name] is not None:
                named[name].zero_()

    def _prune(self, positional: dict[str, Any], kwargs: dict[str, Any]) -> list[Any]:
        rules, configs = self._settings["prune_configs_by"], self.configs
        if rules.get("early_config_prune"):
            configs = list(rules["early_config_prune"](configs, positional, **kwargs))
        if rules.get("perf_model"):
            top = rules.get("top_k", 1.0)
            ranked = sorted(configs, key=lambda c: rules["perf_model"](**positional, **kwargs, **c.all_kwargs()))
            configs = ranked[: int(len(self.configs) * top) if isinstance(top, float) else top]
        if not configs:
            raise Error("prune_configs_by left no configuration")
        return configs

    def _call_with(self, named: Mapping[str, Any], config: Any) -> dict[str, Any]:
        if both := named.keys() & config.all_kwargs():
            raise Error(f"both the call and a configuration set {', '.join(sorted(both))}")
        call = {**named, **config.all_kwargs()}
        if config.pre_hook:
            config.pre_hook(dict(call))
        for name, heuristic in self._heuristics:
            call[name] = heuristic(dict(call))
        call = {**{p.name: p.default for p in self._function.params if p.has_default}, **call}
        if missing := [name for name in self.arg_names if name not in call]:
            raise Error(f"{self._function.__name__} is called without {', '.join(missing)}")
        return {name: _as_it_is_now(value) for name, value in call.items()}

    def _record(
        self, source: str, configs: Sequence[Any], grid: Any, named: Mapping[str, Any], gpu: int | None
    ) -> Path:
        """Where the winner is stored. Its name has all that could make another one right, or faster."""
        import triton

        fixed = {*self.keys, *(p.name for p in self._function.params if p.is_constexpr), *named.keys() - self.arg_names}
        arguments = {
            name: repr(value) if name in fixed and array_of(value) is None else _kind(value)
            for name, value in named.items()
        }
        functions = ("reference", "pre_hook", "post_hook", "prune_configs_by")
        settings = {**self._settings, **{name: _fingerprint(self._settings[name]) for name in functions}}
        steps = [grid, *(heuristic for _, heuristic in self._heuristics), *(config.pre_hook for config in configs)]
        settings["steps"] = [_fingerprint(step) for step in steps if callable(step)]
        device = os.environ.get("KFARM_FARM"), None if gpu is None else _driver.device_name(gpu)
        parts = [triton.__version__, source, [c.all_kwargs() for c in configs], arguments, settings, device]
        return _cache_folder() / f"{hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()}.json"

    def choose(self, grid: Any, /, *args: Any, **kwargs: Any) -> Any:
        """The triton.Config for this call, stored or else searched for. It launches nothing on the caller's tensors.

        A call whose grid is empty gives None: it has nothing to launch, and says nothing of later calls.
        """
        from ._triton_source import Standalone

        positional = dict(zip(self.arg_names, args, strict=False))
        named = {**positional, **kwargs}
        configs = self._prune(positional, kwargs)
        if self._is_interpreted or (len(configs) == 1 and not self._settings["reference"]):
            return configs[0]
        calls = [self._call_with(named, config) for config in configs]
        if all(0 in (grid(call) if callable(grid) else grid) for call in calls):
            return None
        source = Standalone(self._function, [value for call in calls for value in call.values()])
        gpu = next((tensor_of(array).gpu for value in named.values() if (array := array_of(value)) is not None), None)
        record = self._record(source.text, configs, grid, named, gpu)
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            if self._settings["stores"]:
                return configs[json.loads(record.read_text())["index"]]

        reference = self._settings["reference"]
        with self._hooked(calls[0]):
            answers = (reference(*args, **kwargs) or {}) if reference else None
            case = self._describe(source, calls, configs, grid, answers)
        with case.lending():
            self.result = self._tune(case, gpu)
        if wrong := [trial for trial in self.result if trial.status in ("wrong", "fault")]:
            warnings.warn(
                f"{len(wrong)} configurations are wrong or fault, such as {wrong[0].params}: {wrong[0].message}",
                stacklevel=2,
            )
        index = case.index_of(self.result.best.params)
        if self.result.complete and self._settings["stores"]:
            write_whole(record, json.dumps({"index": index, "result": dict(self.result.best)}))
        return configs[index]

    @contextlib.contextmanager
    def _hooked(self, call: dict[str, Any]) -> Iterator[None]:
        """The trials start from the tensors as they are between the two hooks."""
        if self._settings["pre_hook"]:
            self._settings["pre_hook"](call)
        try:
            yield
        finally:
            if self._settings["post_hook"]:
                self._settings["post_hook"](call, exception=None)

    def _describe(
        self, source: Standalone, calls: list[dict[str, Any]], configs: Sequence[Any], grid: Any, answers: Any
    ) -> TritonCase:
        from ._triton_case import TritonCase

        case = TritonCase(self._function, source, calls, stays_on_gpu({**self._settings, **self._settings["others"]}))
        tuned = dict.fromkeys(name for config in configs for name in config.all_kwargs())
        case.set_space(tuned, grid if callable(grid) else lambda call: grid)
        case.set_arguments(self._settings["reset_to_zero"], answers)
        case.set_tolerance(self._settings["rtol"], self._settings["atol"])
        case.update({name: value for name, value in self._settings["others"].items() if name not in OPTIONS})
        case.name_sizes()
        return case

    def _tune(self, case: TritonCase, gpu: int | None) -> Search:
        import triton

        count = len(case.points)
        options = {"budget": min(self._settings["budget"] or count, count), "farm": self._settings["farm"]}
        if options["budget"] < count:
            # A compile costs far more than a launch here, so none is spent on a preview, and all cores should have one.
            options |= {"no_previews": True, "batch": min(max(options["budget"] // BATCHES, 2), LARGEST_BATCH)}
        env = {}
        if not options["farm"] and not os.environ.get("KFARM_FARM"):
            options["db"] = os.environ.get("KFARM_DB") or _cache_folder() / "kfarm.db"
            env = {} if gpu is None else only_device(gpu)
            # Triton's own ptxas, so that the code that is timed is the code that Triton will launch. On PATH the
            # command would find a clang to go with it, and keep to that one's architectures.
            tools = Path(triton.__file__).parent / "backends" / "nvidia"
            if (tools / "bin/ptxas").exists() and "toolchain" not in self._settings["others"]:
                options["toolchain"], env["PATH"] = tools, str(tools / "bin")
        if gpu is not None:
            options["on"] = "gpu"
        options.update({name: value for name, value in self._settings["others"].items() if name in OPTIONS})

        def search() -> Search:
            return _search(case, options, self._settings["progress"], env)

        return search() if self._settings["reference"] else _search_for_majority(case, search)


def autotune(
    configs: Sequence[Any],
    key: Sequence[str],
    prune_configs_by: Mapping[str, Any] | None = None,
    reset_to_zero: Sequence[str] | None = None,
    restore_value: Sequence[str] | None = None,
    pre_hook: Callable[..., Any] | None = None,
    post_hook: Callable[..., Any] | None = None,
    warmup: int | None = None,
    rep: int | None = None,
    use_cuda_graph: bool = False,
    do_bench: Callable[..., Any] | None = None,
    cache_results: bool = True,
    *,
    budget: int | None = None,
    reference: Callable[..., Mapping[str, Any]] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    farm: str | None = None,
    progress: bool = False,
    **others: Any,
) -> Callable[[Any], Autotuned]:
    """As triton.autotune, with every output checked and the winners stored.

    `reference` gets the call's arguments, and returns a dict from each output's name to what it must hold. Without one,
    the configurations are checked against each other. Trials run on copies, so `restore_value` has nothing to do.
    kfarm decides how often to launch them, so neither have `warmup`, `rep` and `use_cuda_graph`.
    """
    if do_bench:
        warnings.warn("`do_bench` is not used: kfarm times the trials, in another process", stacklevel=2)
    settings: dict[str, Any] = {"prune_configs_by": prune_configs_by or {}, "reset_to_zero": reset_to_zero or []}
    settings |= {"budget": budget, "reference": reference, "rtol": rtol, "atol": atol, "farm": farm}
    settings |= {"pre_hook": pre_hook, "post_hook": post_hook}
    settings |= {"progress": progress, "stores": cache_results, "others": others}
    return lambda fn: Autotuned(fn, configs, key, settings)
