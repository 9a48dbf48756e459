"""How many builds `kfarm bisect --git` needs to find a planted commit among 200.

Usage: python3 bench/bisect_git.py KFARM [HISTORIES]     (default: 10 of each kind)

Every commit edits the kernel, so none is free. A tenth do not build, singly or in stretches; the planted commit and its
parent always do. Beside kfarm stands `git bisect run` on the same history, with two added for the ends.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

COMMITS = 200
KERNEL = """// Version {number}
extern "C" __global__ void hoard(float *out, const volatile float *in)
{{
    float kept[{values}], sum = 0;
    {mistake}
    for (int i = 0; i < {values}; i++)
        kept[i] = in[i];
    __syncthreads();
    for (int i = {values} - 1; i >= 0; i--)
        sum = sum * in[0] + kept[i];
    out[threadIdx.x] = sum;
}}
"""
SUITE = "cases: [{name: hoard, source: hoard.cu, backend: vendor}]\n"
ORACLE = "echo >>../tries; ! grep -q unfinished hoard.cu || exit 125; grep -q 'kept.16.' hoard.cu"


def git(folder: Path, *words: str, text: str | None = None) -> str:
    return subprocess.run(["git", *words], cwd=folder, input=text, text=True, capture_output=True, check=True).stdout


def make_history(folder: Path, dice: random.Random, stretch: int) -> tuple[str, str]:
    """Each stretch has a mistake of its own. Gives the first commit and the planted one."""
    planted = dice.randrange(1, COMMITS + 1)
    starts = dice.sample(range(1, COMMITS - stretch), COMMITS // 10 // stretch)
    mistakes = {start + step: f"unfinished_{start}();" for start in starts for step in range(stretch)}
    stream = ""
    for number in range(COMMITS + 1):
        mistake = "" if number in (planted - 1, planted) else mistakes.get(number, "")
        kernel = KERNEL.format(number=number, values=16 if number < planted else 48, mistake=mistake)
        stream += f"commit refs/heads/main\ncommitter a <a@a> {10**9 + number} +0000\ndata 4\nEdit\n"
        for name, text in (("suite.yaml", SUITE), ("hoard.cu", kernel)):
            stream += f"M 100644 inline {name}\ndata {len(text)}\n{text}\n"
    folder.mkdir()
    git(folder, "init", "-b", "main")
    git(folder, "fast-import", text=stream)
    git(folder, "reset", "--hard")
    commits = git(folder, "rev-list", "--reverse", "HEAD").split()
    return commits[0], commits[planted]


def count_builds(kfarm: str, seed: int, stretch: int) -> tuple[int, int]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        first, planted = make_history(folder, random.Random(seed), stretch)
        command = [kfarm, "bisect", "suite.yaml", "--git", f"{first}..HEAD", "--json"]
        found = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)
        assert found["suspects"] == [planted], found
        git(folder, "bisect", "start", "HEAD", first)
        git(folder, "bisect", "run", "sh", "-c", ORACLE)
        return found["builds"], len(Path(scratch, "tries").read_text()) + 2


def main() -> None:
    kfarm, histories = str(Path(sys.argv[1]).resolve()), int(sys.argv[2]) if sys.argv[2:] else 10
    print("Builds, with both ends: the mean (the most)")
    for stretch in (1, 4, 20):
        counts = zip(*(count_builds(kfarm, seed, stretch) for seed in range(histories)), strict=True)
        ours, gits = (f"{statistics.mean(column):.1f} ({max(column)})" for column in counts)
        print(f"broken in stretches of {stretch:2}: kfarm {ours}, git bisect {gits}", flush=True)


if __name__ == "__main__":
    main()
