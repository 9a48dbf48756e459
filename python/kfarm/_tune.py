"""`tune` and `run`: from keywords to a suite and options, and from the command's answer to results."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from . import _driver
from ._case import Case, Source, stays_on_gpu
from ._command import Answer, Error, call, option_words
from ._launch import Launcher, can_launch
from ._results import Run, Search, Winner

# The keywords that are the command's options. Any other is a key of the case, which the command checks.
OPTIONS = {
    *"on arch toolchain checks device case set jobs timeout label commit branch db farm tag priority wait".split(),
    *"no_estimate budget time objective strategy seed batch no_previews no_warm_start export".split(),
}


def _describe(
    entry: Source,
    source: Source | None,
    args: Mapping[str, Any] | None,
    expect: Mapping[str, Any] | None,
    outputs: Iterable[str] | None,
    keywords: dict[str, Any],
) -> tuple[Case | Source, dict[str, Any]]:
    """The case or the suite's path, and the options."""
    if expect is not None and not isinstance(expect, Mapping):
        raise Error("give `expect` as a dict from each output's name to what it must hold")
    if source is None:
        if args or expect or outputs:
            raise Error(f"give the source of '{entry}' as the second argument")
        return entry, keywords
    keys = {name: value for name, value in keywords.items() if name not in OPTIONS and value is not None}
    case = Case(str(keys.pop("name", entry)), stays_on_gpu(keywords))
    if "globals" in keys:
        keys["globals"] = case.items(keys["globals"])
    case.update({"entry": entry, "source": source, **keys})
    if args is not None:
        case.keys["args"] = case.items(args)
    if not expect and outputs is None:
        described = {name for name, value in (args or {}).items() if isinstance(value, Mapping)}
        outputs = [i["name"] for i in case.keys.get("args", []) if "file" in i and i["name"] not in described]
    case.mark_outputs(expect or {}, [outputs] if isinstance(outputs, str) else outputs or [])
    case.name_sizes()
    return case, {name: value for name, value in keywords.items() if name in OPTIONS}


def _submit(
    command: str, suite: Case | Source, options: Mapping[str, Any], progress: bool, env: Mapping[str, str] | None
) -> Answer:
    env = {"KFARM_CALLER_GPUS": ",".join(_driver.quiet_gpus()), **(env or {})}
    if not isinstance(suite, Case):
        return call([command, os.path.abspath(suite), *option_words(options)], progress=progress, env=env)
    allowed = filter(None, [os.environ.get("KFARM_ALLOW_FILES"), *map(str, suite.outside)])
    env = {"KFARM_ALLOW_FILES": ":".join(allowed), **env, **suite.environment}
    try:
        words = [command, str(suite.write()), *option_words(options)]
        answer = call(words, progress=progress, env=env, on_tick=suite.on_tick)
    except Error as error:
        raise Error(suite.tidy(str(error))) from None
    answer.messages = [suite.tidy(message) for message in answer.messages]
    return answer


def _lending(suite: Case | Source) -> contextlib.AbstractContextManager[None]:
    return suite.lending() if isinstance(suite, Case) else contextlib.nullcontext()


def _pass_on(answer: Answer) -> None:
    if answer.messages:
        warnings.warn("\n".join(answer.messages), stacklevel=4)


def run_suite(
    suite: Case | Source, options: Mapping[str, Any], progress: bool, env: Mapping[str, str] | None = None
) -> Run:
    answer = _submit("run", suite, options, progress, env)
    result = Run(answer.json, suite if isinstance(suite, Case) else None)
    if answer.status > 1 and not answer.interrupted and all(trial.status == "not-run" for trial in result):
        raise Error("\n".join(answer.messages) or answer.json.get("reason") or "nothing was run", result)
    _pass_on(answer)
    return result


def _read_search(summary: dict[str, Any], case: Case | None, options: Mapping[str, Any], export: Path | None) -> Search:
    place = {name: options.get(name) for name in ("db", "farm")}
    trials = call(["export", f"id:{summary['run']}", *option_words(place)]).json["results"]
    launcher = Launcher(case, export) if export and case and can_launch(case) else None
    return Search({**summary, "results": trials}, case, Winner(summary["best"], launcher) if summary["best"] else None)


def _join_shapes(answer: Answer, case: Case | None, options: Mapping[str, Any]) -> Search:
    shapes = [_read_search(summary, case, options, None) for summary in answer.json["shapes"]]
    if not shapes:
        raise KeyboardInterrupt
    whole: dict[str, Any] = {"run": shapes[0].run, "best": None, "baseline": None, "speedup": None}
    whole["verdict"] = {0: "clean", 1: "regressed"}.get(answer.status, "incomplete")
    whole["results"] = [trial for shape in shapes for trial in shape.json["results"]]
    return Search({**answer.json, **whole}, case, None, shapes)


def search_suite(
    suite: Case | Source, options: Mapping[str, Any], progress: bool, env: Mapping[str, str] | None = None
) -> Search:
    """Raises if there is no winner, unless the search was interrupted."""
    answer = _submit("tune", suite, options, progress, env)
    case = suite if isinstance(suite, Case) else None
    if "shapes" in answer.json:
        result = _join_shapes(answer, case, options)
    else:
        export = Path(options["export"]) if answer.status == 0 and options.get("export") else None
        result = _read_search(answer.json, case, options, export)
    result.json["interrupted"] = answer.interrupted
    failed = [search for search in result.shapes or [result] if not search.json["best"]]
    if answer.status == 2 or (failed and not answer.interrupted):
        examples = {trial.status: trial for search in failed for trial in reversed(search.results) if trial.message}
        causes = [f"{status}, for example {trial.params}: {trial.message}" for status, trial in examples.items()]
        raise Error("\n".join(answer.messages + causes), result)
    _pass_on(answer)
    return result


def tune(
    entry: Source,
    source: Source | None = None,
    *,
    args: Mapping[str, Any] | None = None,
    expect: Mapping[str, Any] | None = None,
    outputs: Iterable[str] | None = None,
    progress: bool = True,
    **keywords: Any,
) -> Search:
    """Searches for the fastest correct variant of the kernel `entry` in `source`, which is CUDA text or a path.

    `args` has the kernel's arguments in its order, and `expect` what its outputs must hold. The other keywords are a
    case's keys (`params`, `grid`, `block`, `tolerance`...) and the command's options (`budget`, `on`, `farm`...).
    With no source, `entry` is the path of a suite.
    """
    suite, options = _describe(entry, source, args, expect, outputs, keywords)
    if isinstance(suite, Case) and can_launch(suite) and not options.get("export"):
        options["export"] = suite.folder / "export"
    with _lending(suite):
        return search_suite(suite, options, progress)


def run(
    entry: Source,
    source: Source | None = None,
    *,
    args: Mapping[str, Any] | None = None,
    expect: Mapping[str, Any] | None = None,
    outputs: Iterable[str] | None = None,
    progress: bool = True,
    **keywords: Any,
) -> Run:
    """Builds, launches and checks every variant. It takes what `tune` takes. A variant that fails is a row."""
    suite, options = _describe(entry, source, args, expect, outputs, keywords)
    with _lending(suite):
        return run_suite(suite, options, progress)
