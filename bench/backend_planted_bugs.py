#!/usr/bin/env python3
"""Plants one bug at a time in a copy of the backend, and checks that the random kernels catch it.

    bench/backend_planted_bugs.py [PASS...]

Run `make benches` first. The exit status is 1 if a bug goes unnoticed, or no longer fits the source.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
KERNELS = 2000

# What is broken, the file under compiler/, the right text and the wrong one.
BUGS = [
    ("forward-shared: ignores a second owner", "passes/forward_shared.c", "owners[at] && owners[at] != t + 1", "0"),
    ("overlay-shared: forgets data read later", "analysis/lifetimes.c", "(interval->needed & interval->held)", "0"),
    ("overlay-shared: forgets copies in flight", "analysis/lifetimes.c", "| interval->in_flight |", "|"),
    ("scalarize-local: trusts any table", "passes/scalarize_local.c", "!s->trusts_all_tables &&", "0 &&"),
    ("scalarize-local: skips its proof", "passes/scalarize_local.c", "*grew |= pin(rest, &placed, pinned);", ""),
    ("scalarize-local: tries one case only", "analysis/cases.c", "offset <= all.high - all.low", "offset < 1"),
    ("local-to-shared: misplaces bytes", "passes/local_to_shared.c", "offset, ir_access_bytes(access))", "offset, 4)"),
    ("spill-to-shared: loses a phi's constant", "passes/spill_to_shared.c", "->kind != VALUE_UNDEFINED", "->def"),
    ("sink-constants: reorders effects", "transform/schedule.c", "if (keeps_its_turn(s, instr) && effect)", "if (0)"),
    ("specialize: takes all buffers for read-only", "transform/buffers.c", "&& !(object->bit & changing)", ""),
    ("specialize: ignores alignment", "transform/vectorize.c", "(address.known & low_bits) == low_bits &&", ""),
    (
        "specialize: joins across a conflict",
        "transform/vectorize.c",
        "reach_conflicts(&v->memory, group[i], between)",
        "0",
    ),
    ("forward-global: ignores a second owner", "analysis/owners.c", "claims[i].thread != claims[i - 1].thread", "0"),
    ("forward-global: ignores a narrower store", "transform/forward.c", "high + location->bytes > 0", "high >= 0"),
    ("constant-tables: ignores later stores", "passes/constant_tables.c", "is_late < 2", "is_late < 1"),
    ("constant-tables: trusts the original", "passes/constant_tables.c", "may_change(t, source->load) ?", "0 ?"),
    (
        "scalarize-local: one way's counter for both",
        "transform/unfold.c",
        "arrival->state.bytes[i] != state.bytes[i]",
        "0",
    ),
    ("peel-edges: takes one block too many", "passes/peel_edges.c", "- inner->bounds[axis][0]));", "+ 1));"),
    ("batch-shared: passes any store", "passes/batch_shared.c", "reach_conflicts(&b->memory, load, between)", "0"),
    (
        "coarsen: shares an atomic",
        "analysis/variation.c",
        "return instr->effects & (PTX_ORDERS | PTX_EFFECT) ||",
        "return 0 &&",
    ),
    ("coarsen: shares a local array", "transform/jam.c", "copy ? names_get(&j->locals, name) : variable", "variable"),
    (
        "coarsen: lets a copy that exited go on",
        "transform/jam.c",
        "bool is_guarded = directions &&",
        "bool is_guarded = 0 &&",
    ),
    ("coarsen: splits a carry chain", "analysis/variation.c", "= wants_carry || wants_call;", "= wants_call;"),
    ("coarsen: shares any quotient", "analysis/variation.c", "!(divisor & low_mask(low)) &&", ""),
    ("coarsen: misplaces a bound", "analysis/variation.c", "(instr->op == IR_LE) == (other == 1)", "false"),
    ("coarsen: breaks up warps", "transform/coarsen.c", "ties->of_warps.why && !keeps_warps(layout)", "0"),
    (
        "coarsen: overruns a partial block",
        "transform/coarsen.c",
        "remap_keep_below(remap, *index, layout->block[axis]);",
        ";",
    ),
    ("coarsen: gives blocks one shared array", "transform/remap.c", "IR_MUL, which, stride", "IR_MUL, which, 0"),
    (
        "coarsen: merges unlike counters",
        "transform/counters.c",
        "&& !((gap - distance) & low_mask(phi->results[0]->bits))",
        "",
    ),
    (
        "reorder-threads: runs its padding",
        "passes/reorder_threads.c",
        "remap_keep_below(&remap, fast, order.divisor);",
        "",
    ),
    ("reorder-threads: ignores shuffles", "passes/reorder_threads.c", "return ties->of_warps;", "return (Tie){0};"),
    (
        "reorder-blocks: inverts the order",
        "passes/reorder_blocks.c",
        "remap.block[axes[i]] = indices[i]",
        "remap.block[i] = indices[axes[i]]",
    ),
    (
        "reorder-blocks: runs past the last band",
        "passes/reorder_blocks.c",
        "remap_keep_below(&remap, remap.block[1], old.y);",
        "",
    ),
    ("coarsen: repeats a piece of a block", "transform/coarsen.c", "layout->part[axis] / pieces, remap", "0, remap"),
    ("forward-shared: keeps a word that others write", "transform/shadows.c", "|| !is_own(k, accesses, model)", ""),
    ("specialize: settles a test by most threads", "transform/settle.c", "runs && t < threads->count", "runs && t < 8"),
    ("coarsen: merges atomics wrongly", "transform/atomics.c", "{MOD_ADD, IR_ADD}", "{MOD_ADD, IR_OR}"),
    ("batch-loads: drops a guard", "transform/batches.c", "if (guard) VEC_PUSH", "if (0) VEC_PUSH"),
    ("batch-loads: passes any store", "transform/batches.c", "reach_conflicts(&g->memory, load, other)", "0"),
    ("batch-loads: passes a way back", "transform/batches.c", "succ->id <= id || succ->id > block->id", "0"),
    ("batch-loads: runs a trip too many", "transform/unroll.c", "(trips - 2)", "(trips - 2 - (trips > 2))"),
    ("batch-loads: parts lanes at the bound", "transform/unroll.c", "passes_at_bound ? IR_LE : IR_LT", "IR_LT"),
    ("ranges: assume no overflow", "analysis/range.c", "width <= range.high - first", "width <= range.high"),
    ("coalescing: ignores interference", "regalloc/webs.c", "webs_interfere(liveness, a, b))", "0)"),
]


def plant(source: str, right: str, wrong: str) -> str | None:
    pattern = r"\s+".join(map(re.escape, right.split()))
    planted, count = re.subn(pattern, wrong, source)
    return planted if count == 1 else None


def try_bug(folder: Path, path: str, right: str, wrong: str) -> tuple[bool, str]:
    planted = plant((ROOT / "compiler" / path).read_text(), right, wrong)
    if planted is None:
        return False, "does not fit the source"
    (folder / "planted.c").write_text(planted)
    libraries = ["build/bench/backend_random.o", "build/libsupport.a", "build/libkfarm.a", "-lm", "-pthread"]
    program = folder / "planted"
    compile_line = [
        "cc",
        "-w",
        "-O1",
        "-D_GNU_SOURCE",
        "-I.",
        str(folder / "planted.c"),
        *libraries,
        "-o",
        str(program),
    ]
    subprocess.run(compile_line, cwd=ROOT, check=True)
    with subprocess.Popen([program, str(KERNELS)], stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout
        first = run.stdout.readline().strip()
        run.kill()
    return first.startswith("seed"), first[:80] or "the tester crashed"


def main() -> int:
    bugs = [bug for bug in BUGS if bug[0].startswith(tuple(sys.argv[1:]) or "")]
    caught = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, path, right, wrong in bugs:
            is_caught, detail = try_bug(Path(folder), path, right, wrong)
            caught += is_caught
            print(f"{'caught' if is_caught else 'MISSED'}  {name:45} {detail}", flush=True)
    print(f"{caught} of {len(bugs)} caught")
    return caught < len(bugs)


if __name__ == "__main__":
    sys.exit(main())
