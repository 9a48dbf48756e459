"""Seeded random floating-point kernels, to compare the simulator's contraction with a GPU's.

On a machine with nvcc, CuPy and an H100, `python3 tests/sim/random_kernels.py` records their outputs anew.
"""

import random
import subprocess
import tempfile
from pathlib import Path

import numpy as np

THREADS, INPUTS, OUTPUTS, TRIPS = 16, 8, 4, 5
SEEDS = range(100)
RECORDED = Path(__file__).parent / "data" / "contraction.npy"

# Expressions and their weights. Each capital stands for a smaller expression.
SHAPES = {"(A * B)": 36, "(A + B)": 22, "(A - B)": 22, "(-A)": 4, "fabs(A)": 2, "fmin(A, B)": 2, "fmax(A, B)": 2}
SHAPES |= {"(A / (fabs(B) + 1))": 2, "sqrt(fabs(A))": 1, "fma(A, B, C)": 2, "(A > B ? C : D)": 3}


class Kernel:
    """One kernel's statements. Values are used again often, since that is what leaves choices to ptxas."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.real = self.random.choice(["float", "float", "float", "double"])
        self.branchy = self.random.random() < 0.5
        self.names = [f"v{i}" for i in range(self.random.randint(3, INPUTS))]
        self.lines = [f"{self.real} {name} = in[{i * THREADS} + t];" for i, name in enumerate(self.names)]
        for _ in range(self.random.randint(4, 16)):
            self.add_statement()
        for i in range(OUTPUTS):
            value = self.names[-1 - i] if self.random.random() < 0.6 else self.expression(2)
            self.lines.append(f"out[{i * THREADS} + t] = {value};")

    def leaf(self):
        if self.random.random() < 0.15:
            return f"{self.real}({self.random.choice([2, 0.5, 3, round(self.random.uniform(-2, 2), 3)])})"
        return self.random.choice(self.names[-4:] if self.random.random() < 0.5 else self.names)

    def expression(self, depth):
        if depth == 0 or self.random.random() < 0.15:
            return self.leaf()
        shape = self.random.choices(list(SHAPES), list(SHAPES.values()))[0]
        return "".join(self.expression(depth - 1) if letter.isupper() else letter for letter in shape)

    def assignment(self):
        return f"{self.random.choice(self.names[-5:])} {self.random.choice(['=', '+=', '-='])} {self.expression(2)};"

    def add_statement(self):
        kind = self.random.random() if self.branchy else 1
        if kind < 0.15:
            other = f" else {{ {self.assignment()} }}" if self.random.random() < 0.5 else ""
            self.lines.append(
                f"if ({self.leaf()} > {self.leaf()}) {{ {self.assignment()} {self.assignment()} }}{other}"
            )
        elif kind < 0.25:
            self.lines.append(
                f"for (int i = 0; i < {self.random.choice(['2', 'n', 'n'])}; i++) {{ {self.assignment()} }}"
            )
        else:
            self.lines.append(f"{self.real} v{len(self.names)} = {self.expression(self.random.randint(1, 3))};")
            self.names.append(f"v{len(self.names)}")


def source(seeds):
    """CUDA with a kernel `random_SEED(out, in, n)` for each seed."""
    return "".join(
        f'extern "C" __global__ void random_{seed}(double *out, const float *in, int n)\n{{\n    int t = threadIdx.x;\n'
        + "".join(f"    {line}\n" for line in Kernel(seed).lines)
        + "}\n"
        for seed in seeds
    )


def inputs():
    generator = random.Random(0)
    return np.array([generator.uniform(-1.5, 1.5) for _ in range(INPUTS * THREADS)], np.float32)


def run_on_gpu(cubin, seeds):
    import cupy

    module, values = cupy.RawModule(path=str(cubin)), cupy.asarray(inputs())
    outputs = cupy.zeros((len(seeds), OUTPUTS * THREADS), np.float64)
    for seed, row in zip(seeds, outputs):
        module.get_function(f"random_{seed}")((1,), (THREADS,), (row, values, np.int32(TRIPS)))
    return outputs.get()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "random.cu").write_text(source(SEEDS))
        subprocess.run(["nvcc", "-cubin", "-arch=sm_90", "random.cu"], cwd=folder, check=True)
        np.save(RECORDED, run_on_gpu(Path(folder, "random.cubin"), SEEDS))
