"""Small random changes to the PTX of one kernel. The result may be nonsense; the simulator's checkers sort that out."""

import random
import re
from collections.abc import Callable

Mutation = Callable[[random.Random, list[str], int], bool]

INSTRUCTION = re.compile(
    r"\s*(@!?%?\w+\s+)?(?!ret|call|ld\.param|st\.param)[a-z][\w.:]*\s[^;{}]*(\{[^{};]*\}[^;{}]*)*;\s*$"
)
REGISTER = re.compile(r"%([a-z]+)\d+\b")
INTEGER = re.compile(r"(?<=, )-?\d+(?=[,;])")
OFFSET = re.compile(r"(?<=\+)-?\d+(?=\])")
# Any word of a family can stand for another.
FAMILIES = [
    ["add.", "sub."],
    ["min.", "max."],
    ["and.", "or.", "xor."],
    ["mul.lo.", "mul.hi."],
    [".lt.", ".le.", ".gt.", ".ge.", ".eq.", ".ne."],
    [".s32", ".u32"],
    [".s64", ".u64"],
    ["%tid.x", "%tid.y", "%laneid", "%ctaid.x"],
    ["@%", "@!%"],
]
NEARBY = 24


def replace_one(
    rng: random.Random, lines: list[str], at: int, found: list[re.Match[str]], new: Callable[[str], str]
) -> bool:
    if not found:
        return False
    match, before = rng.choice(found), lines[at]
    lines[at] = before[: match.start()] + new(match[0]) + before[match.end() :]
    return lines[at] != before


def swap_word(rng: random.Random, lines: list[str], at: int) -> bool:
    family = rng.choice(FAMILIES)
    pattern = "|".join((r"(?<![\w.])" if word[0].isalpha() else "") + re.escape(word) for word in family)
    return replace_one(rng, lines, at, list(re.finditer(pattern, lines[at])), lambda _: rng.choice(family))


def change_constant(rng: random.Random, lines: list[str], at: int) -> bool:
    def near(text: str) -> str:
        value = int(text)
        return str(rng.choice([value - 1, value + 1, value // 2, 2 * value, -value]) or 1)

    return replace_one(rng, lines, at, list(INTEGER.finditer(lines[at])), near)


def change_offset(rng: random.Random, lines: list[str], at: int) -> bool:
    def near(text: str) -> str:
        return str(int(text) + rng.choice([-16, -8, -4, 4, 8, 16]))

    return replace_one(rng, lines, at, list(OFFSET.finditer(lines[at])), near)


def use_other_register(rng: random.Random, lines: list[str], at: int) -> bool:
    earlier = list(REGISTER.finditer("\n".join(lines[max(at - NEARBY, 0) : at])))

    def alike(name: str) -> str:
        return rng.choice([other[0] for other in earlier if other[1] == name[1:].rstrip("0123456789")] or [name])

    return replace_one(rng, lines, at, list(REGISTER.finditer(lines[at]))[1:], alike)


def drop_effect(rng: random.Random, lines: list[str], at: int) -> bool:
    if not re.search(r"\b(st|red|bar|barrier|membar)\.|@.*\bbra\b", lines[at]):
        return False
    lines[at] = ""
    return True


def move(rng: random.Random, lines: list[str], at: int) -> bool:
    """Moves or copies an access or a barrier, perhaps into another block."""
    to = at + rng.randint(-NEARBY, NEARBY)
    if not re.search(r"\b(ld|st|bar)\.", lines[at]) or not 0 <= to < len(lines) or not INSTRUCTION.match(lines[to]):
        return False
    moved = lines[at]
    lines[at] = rng.choice([moved, ""])
    lines[to] = f"{moved}\n{lines[to]}"
    return to != at


def unfuse(rng: random.Random, lines: list[str], at: int) -> bool:
    fma = re.match(r"\s*fma\.rn(\S*(\.f\d\d))\s+(\S+), (\S+), (\S+), (\S+);", lines[at])
    if fma:
        modifiers, kind, result, a, b, c = fma.groups()
        lines[at] = (
            f"{{ .reg {kind} product; mul{modifiers} product, {a}, {b}; add{modifiers} {result}, product, {c}; }}"
        )
    return bool(fma)


MUTATIONS: list[Mutation] = [change_constant, change_offset, use_other_register, drop_effect, move, unfuse]
# Most lines have no word of a given family.
MUTATIONS += [swap_word for _ in range(6)]


def places(ptx: str, entry: str) -> list[int]:
    """The numbers of the kernel's lines that hold one instruction."""
    lines = ptx.split("\n")
    first = next(i for i, line in enumerate(lines) if f".entry {entry}(" in line)
    return [i for i in range(first, lines.index("}", first)) if INSTRUCTION.match(lines[i])]


def mutate(rng: random.Random, ptx: str, where: list[int]) -> str:
    lines = ptx.split("\n")
    left = rng.randint(1, 3)
    while left:
        left -= rng.choice(MUTATIONS)(rng, lines, rng.choice(where))
    return "\n".join(lines)


def move_arrays(ptx: str, entry: str) -> str:
    """The same kernel, with its shared and local arrays at other addresses."""
    body = ptx.index("\n{\n", ptx.index(f".entry {entry}(")) + 3
    first = ".shared .align 16 .b8 first_shared[48];\n.local .align 16 .b8 first_local[48];\n"
    uses = "{ .reg .b64 first; mov.u64 first, first_shared; mov.u64 first, first_local; }\n"
    return ptx[:body] + first + uses + ptx[body:]
