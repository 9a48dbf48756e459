"""Compiles Triton kernels to PTX for a worker (agent/worker/triton.h), which has this file inside it.

A request is a line of JSON on descriptor 3, and so is its answer. The PTX's parameters are the suite's arguments, and
then those that its first line lists (agent/triton_launch.h). So nothing else knows Triton's calling convention.
"""

import sys

# The folder with the Triton that is wanted comes first only while Triton is imported: it may hide the standard library.
sys.path[:] = [sys.argv[1], *filter(None, sys.path)]

# ruff: noqa: E402
import triton

sys.path.append(sys.path.pop(0))

import ast
import contextlib
import gc
import inspect
import json
import os
import pathlib
import re
import tempfile
import traceback
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

import triton.compiler.code_generator
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia import compiler as nvidia

CHANNEL = 3
NOTE_START = "// Triton's launch: "
MAP_BYTES = 128
MOST_PRINTED = 1 << 20
TYPE_PREFIX = "typeof_"
TYPES = {"f16": "fp16", "f32": "fp32", "f64": "fp64", "e4m3": "fp8e4nv", "e5m2": "fp8e5"}
Json = dict[str, Any]


class Refusal(Exception):
    pass


class Leaf(NamedTuple):
    """What one of the suite's arguments stands for: a parameter, or at this `path` an item of a tuple."""

    param: Any
    path: tuple[int, ...]
    type: str | None  # as a define gives it


def value_of(text: str, kernels: Json) -> Any:
    if text in ("true", "false"):
        return text == "true"
    if text.startswith("tl.") and hasattr(triton.language, text[3:]):
        return getattr(triton.language, text[3:])
    if text.startswith("jit.") and text[4:] in kernels:
        return kernels[text[4:]]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def module_at(path: str) -> types.ModuleType:
    """Each folder above it counts as a package, so that it can import by relative names."""
    name, place = "kfarm_source", pathlib.Path(os.path.abspath(path))
    for folder in reversed(place.parents):
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(folder)]
        name += "._"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__, module.__package__ = path, name.removesuffix("._")
    return module


def load_kernels(path: str) -> Json:
    module = module_at(path)
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), vars(module))
    kernels = {}
    for name, value in vars(module).items():
        while {"fn", "arg_names"} <= set(getattr(value, "__dict__", ())) and not isinstance(value, triton.JITFunction):
            value = value.fn
        if isinstance(value, triton.JITFunction):
            kernels[name] = value
    return kernels


def leaves_of(param: Any, path: tuple[int, ...], given: Any) -> Iterator[Leaf]:
    if not isinstance(given, tuple):
        yield Leaf(param, path, given)
        return
    for index, item in enumerate(given):
        yield from leaves_of(param, (*path, index), item)


def nest(path: tuple[int, ...], given: Any, type_names: dict[tuple[int, ...], str]) -> Any:
    if isinstance(given, tuple):
        return tuple(nest((*path, index), item, type_names) for index, item in enumerate(given))
    return type_names.get(path, "constexpr")


def type_of(leaf: Leaf, arg: Json) -> str:
    element = TYPES.get(arg["type"], arg["type"])
    if "block" in arg:
        return leaf.type or f"tensordesc<{element}{arg['block']}>"
    if leaf.param.annotation_type and not arg["is_pointer"]:
        return str(leaf.param.annotation_type)
    if arg["type"] == "struct" and not (leaf.type and arg["is_pointer"]):
        raise Refusal(f"the argument '{leaf.param.name}' is a struct or a vector, which Triton does not take")
    return leaf.type or str("*" * arg["is_pointer"] + element)


def specialise(kernel: Any, args: list[Json], settings: Json) -> tuple[Any, list[int]]:
    """Gives what Triton compiles, and the places among `args` of those that became the constant 1."""
    constants: dict[tuple[int, ...], Any] = {}
    attributes, type_names, folded = {}, {}, []
    given = {p: settings.get(TYPE_PREFIX + p.name) for p in kernel.params}
    passed = [p for p in kernel.params if not p.is_constexpr and p.name not in settings]
    leaves = [leaf for p in passed for leaf in leaves_of(p, (p.num,), given[p])]
    if len(args) != len(leaves):
        names = ", ".join(leaf.param.name for leaf in leaves)
        raise Refusal(f"'{kernel.__name__}' takes {len(leaves)} arguments ({names}), but args lists {len(args)}")
    for param in kernel.params:
        if param not in passed:
            if param.name not in settings and not param.has_default:
                raise Refusal(f"the constexpr '{param.name}' has no value; add it to params or defines")
            constants[(param.num,)] = settings.get(param.name, param.default)
    for place, (leaf, arg) in enumerate(zip(leaves, args, strict=True)):
        type_name = type_of(leaf, arg)
        may_assume = not leaf.param.do_not_specialize and type_name not in ("u1", "i1")
        if may_assume and arg.get("is_one") and not leaf.param.annotation_type:
            constants[leaf.path] = 1
            folded.append(place)
            continue
        type_names[leaf.path] = type_name
        if may_assume and arg.get("is_aligned") and not leaf.param.do_not_specialize_on_alignment:
            attributes[leaf.path] = [["tt.divisibility", 16]]
    signature = {p.name: nest((p.num,), given[p], type_names) for p in kernel.params}
    return triton.compiler.ASTSource(kernel, signature, constants, attributes), folded


def call_by_names(function: Any, **offered: Any) -> Any:
    """Triton's releases differ in which of these a function takes."""
    return function(**{name: offered[name] for name in inspect.signature(function).parameters})


def choose_options(backend: Any, capability: int, settings: Json, cuda: str | None) -> Any:
    """Triton writes PTX for its own ptxas, which may be too new for that of the CUDA release `cuda`."""
    options = backend.parse_options(dict(settings))
    # It refuses a release that is newer than it knows.
    with contextlib.suppress(RuntimeError):
        if cuda and (most := nvidia.ptx_get_version(cuda)) < nvidia.get_ptx_version_from_options(options, capability):
            return backend.parse_options({**settings, "ptx_version": most})
    return options


def lower(source: Any, capability: int, settings: Json, cuda: str | None) -> tuple[str, Json]:
    """What triton.compile does, up to the PTX: the run's own ptxas does the rest, and kfarm has its own cache."""
    target = GPUTarget("cuda", capability, 32)
    backend = triton.compiler.make_backend(target)
    options = choose_options(backend, capability, settings, cuda)
    metadata, stages = {"target": target, **vars(options)}, dict[str, Any]()
    call_by_names(backend.add_stages, stages=stages, options=options, language=getattr(source, "language", None))
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    helpers = {"codegen_fns": backend.get_codegen_implementation(options), "module_map": backend.get_module_map()}
    code = call_by_names(source.make_ir, target=target, options=options, context=context, **helpers)
    for name, stage in stages.items():
        if name != "cubin":
            code = stage(code, metadata)
    if tuple(metadata.get("cluster_dims", (1, 1, 1)))[1:] != (1, 1):
        raise Refusal("this Triton spreads num_ctas over several axes, which kfarm cannot launch; use Triton 3.6")
    return code, metadata


class Parameters:
    """Sorts the parameters that Triton declared into the suite's, and the hidden ones."""

    def __init__(self, entry: str, declared: str) -> None:
        self.entry, self.left = entry, [line.strip() for line in declared.split(",") if line.strip()]
        self.own: list[str] = []
        self.hidden: list[tuple[str, Json]] = []
        self.maps: list[Json] = []

    def next_bytes(self) -> int:
        bits = re.match(r"\.param \.[bus](\d+)", self.left[0])
        return int(bits[1]) // 8 if bits else 0

    def hide(self, **what: Any) -> None:
        size = self.next_bytes()
        self.hidden.append((self.left.pop(0), {"bytes": size, **what}))

    def hide_extents(self, place: int, rank: int) -> None:
        for kind in ("size", "stride"):
            for axis in reversed(range(rank)):
                self.hide(arg=place, **{kind: axis})

    def take_descriptor(self, place: int, rank: int, copies: Json | None) -> None:
        """`copies` says how the copy engine moves its blocks. A GPU with none gets the address, in the map's place."""
        if copies and copies["fp4_padded"]:
            raise Refusal("kfarm has no tensor maps of padded fp4")
        if copies:
            self.own.append(self.left.pop(0))
            swizzle = copies["swizzle"] and 16 << copies["swizzle"]
            self.maps.append({"arg": place, "box": list(copies["block_size"])[::-1], "swizzle": swizzle})
        else:
            self.own.append(f".param .align 8 .b8 {self.left.pop(0).split()[-1]}[{MAP_BYTES}]")
            self.maps.append({"arg": place})
            self.hide_extents(place, rank)
            if self.next_bytes() == 1:
                self.hide(arg=place, nan=True)
        self.hide_extents(place, rank)

    def take(self, args: list[Json], folded: list[int], metadata: Json) -> None:
        copies = list(metadata.get("tensordesc_meta") or [])
        for place, arg in enumerate(args):
            if "block" in arg:
                self.take_descriptor(place, len(arg["block"]), copies.pop(0) if copies else None)
            elif place in folded:
                self.own.append(f".param .b{arg['type'][1:]} {self.entry}_folded_{place}")
            else:
                self.own.append(self.left.pop(0))
        if metadata.get("global_scratch_size"):
            self.hide(scratch=metadata["global_scratch_size"])


def fit_parameters(ptx: str, request: Json, folded: list[int], metadata: Json) -> str:
    """Triton leaves out the arguments that it folded. Of its pointers to scratch memory, the unused ones are null."""
    head = re.search(r"\.entry (\S+)\(([^)]*)\)", ptx)
    assert head
    parameters, body = Parameters(head[1], head[2]), ptx[head.end() :]
    parameters.take(request["args"], folded, metadata)
    for unused in parameters.left:
        body = re.sub(rf"ld\.param\.[bu]64\s+(%\w+), \[{re.escape(unused.split()[-1])}\]", r"mov.b64 \1, 0", body)
    note = {"warps": metadata["num_warps"], "ctas": metadata["num_ctas"], "shared_bytes": metadata["shared"]}
    note["is_specific"] = bool(re.search(r"^\.target sm_\d+a", ptx, re.M))
    note["is_for_second_ptxas"] = "-blackwell" in str(call_by_names(nvidia.get_ptxas, arch=capability_of(request)))
    note |= {"maps": parameters.maps, "hidden": [what for _, what in parameters.hidden]}
    declared = ",\n\t".join([*parameters.own, *(line for line, _ in parameters.hidden)])
    return f"{NOTE_START}{json.dumps(note)}\n{ptx[: head.start()]}.entry {request['entry']}(\n\t{declared}\n){body}"


def capability_of(request: Json) -> int:
    return int(re.sub(r"\D", "", request["arch"]))


def build(request: Json) -> Json:
    os.chdir(request["folder"])
    folders = [flag[2:] for flag in request["flags"] if flag.startswith("-I")]
    sys.path[:0] = [os.path.dirname(request["source"]) or ".", *folders]
    kernels = load_kernels(request["source"])
    if not (kernel := kernels.get(request["entry"])):
        names = ", ".join(kernels) or "none"
        raise Refusal(f"{request['source']} has no @triton.jit function '{request['entry']}'; it has: {names}")
    macros = [flag[2:].partition("=") for flag in request["flags"] if flag.startswith("-D")]
    settings = {name: value_of(text or "1", kernels) for name, _, text in macros}
    source, folded = specialise(kernel, request["args"], settings)
    ptx, metadata = lower(source, capability_of(request), settings, request.get("cuda"))
    unused = [name for name in settings if name.removeprefix(TYPE_PREFIX) not in [*metadata, *kernel.arg_names]]
    return {
        "ptx": fit_parameters(ptx.replace(os.getcwd() + "/", ""), request, folded, metadata),
        "remark": f"Triton {triton.__version__} gave it {metadata['shared']} bytes of dynamic shared memory"
        + (f", and has no use for {', '.join(unused)}" if unused else ""),
    }


def explain(error: BaseException, path: str) -> str:
    """The innermost cause, after the line of the source that led to it."""
    if isinstance(error, Refusal):
        return str(error)
    causes = [error]
    while causes[-1].__cause__:
        causes.append(causes[-1].__cause__)
    line = error.lineno if isinstance(error, SyntaxError) else None
    for frame, number in (step for cause in causes for step in traceback.walk_tb(cause.__traceback__)):
        visitor, node = frame.f_locals.get("self"), frame.f_locals.get("node")
        if frame.f_code.co_filename == path:
            line = number
        elif frame.f_code.co_name == "visit" and getattr(visitor, "file_name", None) == path:
            line = frame.f_locals["self"].begin_line + node.lineno if node and hasattr(node, "lineno") else line
    error = causes[-1]
    words = getattr(error, "error_message", f"{type(error).__name__}: {error}") or type(error).__name__
    hint = (
        "; a module must lie beside the source or in include_dirs, or be installed beside Triton"
        if isinstance(error, ImportError)
        else ""
    )
    return f"{path}{f':{line}' if line else ''}: error: {words}{hint}"


def first_diagnostic(printed: int) -> str:
    """Triton's passes raise with no reason, and print it."""
    found = re.search(
        r"^.{0,200}(error: |Assertion ).{0,500}", os.pread(printed, MOST_PRINTED, 0).decode(errors="replace"), re.M
    )
    return f"\n{found[0].replace(os.getcwd() + '/', '')}" if found else ""


def answer_in_fork(request: Json) -> Json:
    """So that one source's code leaves nothing behind for the next, and may crash."""
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.close(CHANNEL)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2((printed := tempfile.TemporaryFile()).fileno(), 2)
            try:
                answer = build(request)
            except BaseException as error:
                answer = {"message": explain(error, request["source"]) + first_diagnostic(printed.fileno())}
            with open(writer, "w") as pipe:
                json.dump(answer, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        text = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {"message": f"{request['source']}: Python ended with status {status} while Triton compiled it"}


def serve() -> None:
    gc.freeze()  # else each fork would copy all that was imported, to look through it
    with open(CHANNEL, closefd=False) as requests, open(CHANNEL, "w", closefd=False) as answers:
        for line in requests:
            print(json.dumps(answer_in_fork(json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    serve()
