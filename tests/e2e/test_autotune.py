"""@kfarm.autotune's choice of a configuration, on the simulator. Launching it is Triton's work, and needs a GPU."""

import sys

import numpy as np
import pytest
from package import kf, require_modules  # noqa: F401

# ruff: noqa: F811

KERNELS = """
import triton
import triton.language as tl
from triton.language import load

TWO = tl.constexpr(2)

@triton.jit
def times(x, factor=TWO):
    return x * factor

helper = times

@triton.jit
def scale(y, x, step, n, keep, bias, negate, B: tl.constexpr, EVEN: tl.constexpr, KIND: tl.constexpr = "right",
          T: tl.constexpr = tl.float32):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.static_assert(KIND != "broken")
    tl.static_assert(EVEN == (96 % B == 0))
    value = helper(load(x + i * step, mask=(i < n) & tl.load(keep)).to(T))
    if bias is not None:
        value += tl.load(bias)
    if negate:
        value = -value
    if KIND == "wrong":
        value = tl.zeros((B,), T)
    tl.store(y + i * step, value, mask=i < n)
"""
N = 96


@pytest.fixture
def kernel(kf, kfarm, monkeypatch):
    """Decorates the kernel with configurations of these blocks and kinds."""
    require_modules("triton")
    import triton

    kfarm.write("kernels.py", KERNELS + "\nassert __name__ == 'kernels', 'a compile ran the whole file'\n")
    monkeypatch.syspath_prepend(kfarm.folder)
    monkeypatch.delitem(sys.modules, "kernels", raising=False)
    from kernels import scale

    def decorate(*kinds, **options):
        configs = [triton.Config({"B": b, "KIND": kind}, num_warps=1 + (b > 32)) for b, kind in kinds]
        inner = triton.heuristics({"EVEN": lambda args: args["n"] % args["B"] == 0})(scale)
        return kf.autotune(configs=configs, key=["n"], **options)(inner)

    return decorate


def grid(meta):
    return ((meta["n"] + meta["B"] - 1) // meta["B"],)


def arguments(dtype=np.float32):
    return np.ones(2 * N, dtype)[::2], np.arange(2 * N, dtype=dtype)[::2], 2, N, np.array([True]), None, True


def statuses(tuned):
    return {(trial.params["B"], trial.params["KIND"].strip("'")): trial.status for trial in tuned.result}


def test_only_the_listed_configurations_are_tried_and_the_winner_is_stored(kernel, kfarm, monkeypatch):
    kfarm.use_empty_cache()
    monkeypatch.setenv("KFARM_CACHE", kfarm.env["KFARM_CACHE"])
    kinds = (32, "right"), (64, "other"), (16, "broken")
    tuned, args = kernel(*kinds), arguments()
    best = tuned.choose(grid, *args)
    assert statuses(tuned) == dict(zip(kinds, ["unchecked", "pass", "compile-error"], strict=True))
    assert best.kwargs["B"] == tuned.result.best.params["B"] and (args[0] == 1).all()
    assert not (kfarm.folder / "kfarm.db").exists()

    monkeypatch.setenv("KFARM_PROGRAM", "/bin/false")
    assert kernel(*kinds).choose(grid, *args) == best
    for other, other_args in [(kernel(*kinds), arguments(np.float16)), (kernel(*kinds, rtol=0), args)]:
        with pytest.raises(RuntimeError, match="status 1"):
            other.choose(grid, *other_args)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("first", ["wrong", "broken"])
def test_a_first_configuration_that_is_wrong_or_broken_is_not_trusted(kernel, first):
    tuned = kernel((32, first), (32, "right"), (64, "right"), cache_results=False)
    assert tuned.choose(grid, *arguments()).kwargs["KIND"] == "right"
    assert statuses(tuned)[64, "right"] == "pass" and statuses(tuned)[32, first] in ("wrong", "compile-error")


def test_a_tie_is_an_error_that_a_reference_settles(kf, kernel):
    kinds = (32, "wrong"), (32, "right")
    with pytest.raises(kf.Error, match="agreed with most of the others"):
        kernel(*kinds).choose(grid, *arguments())
    tuned = kernel(*kinds, reference=lambda y, x, *rest: {"y": -2 * x}, cache_results=False)
    with pytest.warns(UserWarning, match="1 configurations are wrong"):
        assert tuned.choose(grid, *arguments()).kwargs["KIND"] == "right"
    assert tuned.result.best.checked_against == "expect"


def test_a_call_launches_the_choice_and_asks_once_for_each_key(kernel, monkeypatch):
    asked, launched = [], []

    def keep_last(configs, named, **kwargs):
        asked.append({**named, **kwargs}["n"])
        return configs[-1:]

    tuned = kernel((32, "right"), (64, "right"), prune_configs_by={"early_config_prune": keep_last})
    monkeypatch.setattr(tuned.fn.fn, "run", lambda *args, **kwargs: launched.append(kwargs))
    y, x, step, _, keep, *_ = arguments()
    for n in (96, 96, 64):
        tuned[grid](y, x, step, n=n, keep=keep, bias=None, negate=False)
    assert asked == [96, 64] and tuned.best_config is tuned.configs[1]
    assert [(call["B"], call["num_warps"], call["EVEN"]) for call in launched] == [(64, 2, False)] * 2 + [(64, 2, True)]


def test_a_name_that_is_no_argument_raises(kf, kernel):
    with pytest.raises(kf.Error, match="no argument z"):
        kernel((32, "right"), reset_to_zero=["z"])


def test_a_call_with_an_empty_grid_launches_and_settles_nothing(kernel):
    tuned = kernel((32, "right"), (64, "right"))
    empty = np.zeros(0, np.float32)
    assert tuned[lambda meta: (meta["n"] // meta["B"],)](empty, empty, 1, 0, np.ones(1, bool), None, False) is None
    assert (tuned.best_config, tuned.result) == (None, None)
