"""@kfarm.autotune on kernels as people write them. It chooses on the simulator, with NumPy's arrays for tensors."""

import importlib
import sys

import numpy as np
import pytest
from package import kf, require_modules  # noqa: F401

# ruff: noqa: F811

HEADER = "import triton\nimport triton.language as tl\n"


class Tensor:
    """As much of PyTorch's as Triton and hooks use."""

    def __init__(self, array):
        self.array, self.dtype, self.shape = array, array.dtype, array.shape
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    def data_ptr(self):
        return self.array.ctypes.data

    def zero_(self):
        self.array[...] = 0


@pytest.fixture
def load(kf, kfarm, monkeypatch):
    """Writes modules, and imports the last."""
    require_modules("triton")
    monkeypatch.syspath_prepend(kfarm.folder)

    def write_and_import(**modules):
        for name, text in modules.items():
            kfarm.write(f"{name}.py", HEADER + text)
            monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    return write_and_import


def configs(*each, **options):
    import triton

    return [triton.Config(kwargs, num_warps=1, **options) for kwargs in each]


def statuses(tuned, grid, *args, **kwargs):
    tuned.choose(grid, *args, **kwargs)
    return sorted(trial.status for trial in tuned.result)


MATHS = """
STEP = tl.constexpr(100)
@triton.jit
def change(x):
    return x + STEP
@triton.jit
def outer(x):
    return change(x)
"""
USER = """
import math, maths
STEP = tl.constexpr(10)
@triton.jit
def change(x):
    return x * STEP
def make(last):
    @triton.jit
    def kernel(y, extents, count, act, B: tl.constexpr):
        outer = tl.arange(0, B)
        value = act(maths.outer(change(outer))) + maths.STEP + last + count + extents[1][0] * math.pi
        tl.store(y + outer * extents[0], value, mask=outer < 8)
    return kernel
"""


def test_helpers_of_other_modules_closures_functions_tuples_and_heuristics(kf, load):
    import triton

    user = load(maths=MATHS, user=USER)
    inner = triton.heuristics({"count": lambda a: float(a["B"] > 100)})(user.make(triton.language.constexpr(5)))
    want = np.float32(100 * np.arange(8) + 1105 + 3 * np.pi)
    tuned = kf.autotune(configs({"B": 8}, {"B": 16}, {"B": 128}), ["stale"], reference=lambda *a, act: {"y": want})
    with pytest.warns(UserWarning, match="1 configurations are wrong.*128"):
        found = statuses(tuned(inner), (1,), np.zeros(8, np.float32), (1, (3,)), act=user.change)
    assert found == ["pass", "pass", "wrong"]


SPLIT = """
@triton.jit
def total(y, x, PARTS: tl.constexpr):
    rows = tl.program_id(0) + PARTS * tl.arange(0, 64 // PARTS)[:, None]
    part = tl.sum(tl.load(x + tl.arange(0, 16)[None, :] + 16 * rows), 0)
    if PARTS == 1:
        tl.store(y + tl.arange(0, 16), part)
    else:
        tl.atomic_add(y + tl.arange(0, 16), part)
"""


@pytest.mark.parametrize("scale", [1e-9, 1e6])
def test_hooks_prepare_the_trials_and_each_launch_and_rounding_is_judged_by_the_outputs_scale(kf, load, scale):
    x = scale * np.random.default_rng(1).standard_normal((64, 16)).astype(np.float32)
    x[:, 0] -= x[:, 0].mean()
    y, heard = Tensor(np.ones(16, np.float32)), []
    listed = configs({"PARTS": 1}) + configs({"PARTS": 2}, {"PARTS": 3}, pre_hook=lambda named: named["y"].zero_())
    hooks = {
        "pre_hook": lambda _, reset_only=False: heard.append(reset_only),
        "post_hook": lambda *_, **k: heard.append(k),
    }
    tuned = kf.autotune(listed[:2] + configs({"PARTS": 4}, {"PARTS": 8}), [], warmup=5, cache_results=False, **hooks)(
        load(k=SPLIT).total
    )
    tuned.fn.run = lambda *args, **kwargs: None
    # The last leaves out a part.
    with pytest.warns(UserWarning, match="1 configurations are wrong"):
        tuned[lambda meta: (min(meta["PARTS"], 7),)](y, x)
    assert sorted(trial.status for trial in tuned.result) == ["pass", "pass", "unchecked", "wrong"]
    assert heard == [False, {"exception": None}, True]

    lone = kf.autotune(listed[1:2], [])(tuned.fn)
    y.array[:] = 1
    lone[(2,)](y, x)
    assert not y.array.any()


TILES = """
@triton.jit
def tiles(y, x, B: tl.constexpr):
    y.store([0, B * tl.program_id(0)], 2 * x.load([0, B * tl.program_id(0)]))
"""


def test_a_hook_gives_each_configuration_its_descriptors_blocks(kf, load):
    from triton.tools.tensor_descriptor import TensorDescriptor

    def set_blocks(named):
        named["x"].block_shape[1] = named["B"]
        named["y"].block_shape = [8, named["B"]]

    x = np.arange(8 * 512, dtype=np.float32).reshape(8, 512)
    args = [TensorDescriptor(Tensor(array), x.shape, [512, 1], [8, 1]) for array in (0 * x, x)]
    listed = configs({"B": 16}, {"B": 512}, pre_hook=set_blocks)
    keys = {"reference": lambda y, x: {"y": 2 * x.base.array}, "objective": "registers"}
    tuned = kf.autotune(listed, [], **keys)(load(k=TILES).tiles)
    assert statuses(tuned, lambda meta: (512 // meta["B"],), *args) == ["pass", "pass"]


GROUP = """
@triton.jit
def group(targets, sources, BY: tl.constexpr, B: tl.constexpr):
    y = tl.load(targets + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    x = tl.load(sources + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(y + tl.arange(0, B), BY * tl.load(x + tl.arange(0, B), mask=tl.arange(0, B) < 8), mask=tl.arange(0, B) < 8)
"""


def test_tensors_that_only_a_table_of_addresses_leads_to_are_copied_and_checked(kf, load):
    ys, x = [Tensor(np.zeros(8, np.float32)) for _ in range(2)], Tensor(np.arange(16, dtype=np.float32))
    targets = Tensor(np.array([y.data_ptr() for y in ys]))
    sources = Tensor(np.array([x.data_ptr(), x.data_ptr() + 32]))
    tuned = kf.autotune(configs({"BY": 2, "B": 8}, {"BY": 2, "B": 16}, {"BY": 3, "B": 8}), [])(load(k=GROUP).group)
    with pytest.warns(UserWarning, match="targets_"):
        assert statuses(tuned, (2,), targets, sources) == ["pass", "unchecked", "wrong"]
    assert not ys[0].array.any()


FILL = """
import typing
class Tensor: pass
NAN = tl.constexpr(float("nan"))
@triton.jit
def fill(y: Tensor, unused: typing.Optional[Tensor], n: tl.int64, B: tl.constexpr, V: tl.constexpr) -> None:
    i = tl.arange(0, B)
    tl.store(y + i, tl.where(i < n, 1.0, NAN), mask=i < 32)
"""


def test_annotations_nan_and_floats_of_many_digits_get_through(kf, load):
    tuned = kf.autotune(configs({"B": 32, "V": 1 / 3}, {"B": 64, "V": 0.1 + 0.2}), [], cache_results=False)
    tuned = tuned(load(k=FILL).fill)
    assert tuned.choose((1,), np.zeros(32, np.float32), None, 9).kwargs["B"] == tuned.result.best.params["B"]
    assert sorted(trial.status for trial in tuned.result) == ["pass", "unchecked"]


def test_an_edit_of_the_grid_a_heuristic_or_the_reference_ends_a_stored_winner(kf, load, monkeypatch):
    import triton

    def choose(grid="(1,)", heuristic="1", reference="np.ones(32)", lines=""):
        grid, heuristic = (eval(f"{lines}lambda meta: {text}") for text in (grid, heuristic))
        tuned = kf.autotune(configs({"B": 32}), [], reference=eval(f"lambda *args: dict(y={reference})"))
        tuned(triton.heuristics({"V": heuristic})(kernel)).choose(grid, np.zeros(32, np.float32), None, 32)

    kernel = load(k=FILL).fill
    choose()
    monkeypatch.setenv("KFARM_PROGRAM", "/bin/false")
    choose(lines="\n\n")
    for edit in ({"grid": "(2,)"}, {"heuristic": "2"}, {"reference": "np.zeros(32)"}):
        with pytest.raises(kf.Error, match="status 1"):
            choose(**edit)


def test_under_the_interpreter_the_first_configuration_runs(kf, load, monkeypatch):
    from triton.runtime.interpreter import InterpretedFunction

    function, launched = InterpretedFunction(load(k=FILL).fill.fn), []
    monkeypatch.setattr(function, "run", lambda *args, **kwargs: launched.append(kwargs["B"]))
    kf.autotune(configs({"B": 64, "V": 0}, {"B": 32, "V": 0}), ["n"])(function)[1,](np.zeros(32), None, 9)
    assert launched == [64]
