#!/usr/bin/env python3
"""Plants one bug at a time in a copy of the judge, and checks that the random histories catch it.

Run `make build/tests/results/test_histories` first. The exit status is 1 if a bug goes unnoticed, or no longer fits
the source.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from backend_planted_bugs import ROOT, plant

LIBRARIES = ["cmocka", "jansson", "libsodium", "gnutls", "sqlite3", "yaml-0.1", "zlib"]

# What is broken, the file under results/judge/, the right text and the wrong one.
BUGS = [
    ("an absent variant's regression is forgotten", "compare.c", "judge_absence(&sitting, pair,", "(void)("),
    ("a regression becomes the standard", "compare.c", "return !change_is_open(change);", "return true;"),
    ("an acceptance never lapses", "compare.c", '"run") > run ?', '"run") ?'),
    ("estimates pass for figures", "rules.c", "!results_agree(old, new, RESULT_RESOURCES_FROM)", "0"),
    ("a lost check goes unseen", "rules.c", "strength_of(new) < strength_of(old)", "0"),
    ("a lost GPU goes unseen", "rules.c", "if (lost_gpu)", "if (0)"),
    ("a renamed case starts afresh", "pairing.c", "keep_orphans(arena, all, by_case);", "return;"),
    ("pairing nothing is clean", "verdict.c", "&& grounds->pairs_nothing", "&& 0"),
]


def try_bug(folder: Path, path: str, right: str, wrong: str) -> tuple[bool, str]:
    planted = plant((ROOT / "results/judge" / path).read_text(), right, wrong)
    if planted is None:
        return False, "does not fit the source"
    (folder / "planted.c").write_text(planted)
    libraries = subprocess.check_output(["pkg-config", "--libs", *LIBRARIES], text=True).split()
    parts = [str(folder / "planted.c"), "build/tests/results/test_histories.o", "build/libkfarm.a", *libraries, "-lm"]
    subprocess.run(["cc", "-w", "-D_GNU_SOURCE", "-I.", *parts, "-o", folder / "planted"], cwd=ROOT, check=True)
    played = subprocess.run([folder / "planted"], capture_output=True, text=True)
    complaint = re.search(r"HISTORY=.*", played.stderr)
    return bool(complaint), complaint[0] if complaint else "no history failed"


def main() -> int:
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, *bug in BUGS:
            caught, how = try_bug(Path(scratch), *bug)
            missed += not caught
            print(f"{'caught' if caught else 'MISSED'}  {name}: {how}", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
