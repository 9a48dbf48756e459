"""Tune and test GPU kernels from Python. The kfarm command does the searching, checking, timing and storing."""

from . import file_utils, util
from ._autotune import Autotuned, autotune
from ._command import Error
from ._kernel_tuner import run_kernel, tune_kernel
from ._results import Row, Rows, Run, Search, Trial, Winner
from ._stored import read_run, read_runs, read_trends
from ._tune import run, tune

__all__ = [
    "Autotuned",
    "Error",
    "Row",
    "Rows",
    "Run",
    "Search",
    "Trial",
    "Winner",
    "autotune",
    "file_utils",
    "read_run",
    "read_runs",
    "read_trends",
    "run",
    "run_kernel",
    "tune",
    "tune_kernel",
    "util",
]
