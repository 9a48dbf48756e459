"""Compiles Triton kernels to PTX for a worker (agent/worker/triton.h), which has this file inside it.

A request is a line of JSON on descriptor 3, and so is its answer. The PTX has exactly the suite's arguments for
parameters, so that nothing after the front end needs to know Triton's calling convention.
"""

import sys

sys.path[:] = [*filter(None, sys.path), sys.argv[1]]

# ruff: noqa: E402
import ast
import json
import os
import re
import traceback
import types
from typing import Any

import triton
import triton.compiler.code_generator
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget

CHANNEL = 3
OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion")
TYPE_PREFIX = "typeof_"
TYPES = {"f16": "fp16", "f32": "fp32", "f64": "fp64", "e4m3": "fp8e4nv", "e5m2": "fp8e5"}
Json = dict[str, Any]


class Refusal(Exception):
    pass


def value_of(text: str) -> Any:
    if text in ("true", "false"):
        return text == "true"
    if text.startswith("tl.") and hasattr(triton.language, text[3:]):
        return getattr(triton.language, text[3:])
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def load_kernel(path: str, entry: str) -> Any:
    module = sys.modules["kfarm_source"] = types.ModuleType("kfarm_source")
    module.__file__ = path
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), vars(module))
    kernels = {}
    for name, value in vars(module).items():
        while isinstance(value, triton.KernelInterface) and not isinstance(value, triton.JITFunction):
            value = value.fn
        if isinstance(value, triton.JITFunction):
            kernels[name] = value
    if entry not in kernels:
        raise Refusal(f"{path} has no @triton.jit function '{entry}'; it has: {', '.join(kernels) or 'none'}")
    return kernels[entry]


def specialise(kernel: Any, args: list[Json], settings: Json) -> tuple[Any, list[int]]:
    """Gives what Triton compiles, and the places among `args` of those that became the constant 1."""
    signature, constants, attributes, folded = {}, {}, {}, []
    passed = [p for p in kernel.params if not p.is_constexpr and p.name not in settings]
    if len(args) != len(passed):
        names = ", ".join(p.name for p in passed)
        raise Refusal(f"'{kernel.__name__}' takes {len(passed)} arguments ({names}), but args lists {len(args)}")
    for param in kernel.params:
        signature[param.name] = "constexpr"
        if param not in passed:
            if param.name not in settings and not param.has_default:
                raise Refusal(f"the constexpr '{param.name}' has no value; add it to params or defines")
            constants[param.name] = settings.get(param.name, param.default)
    for place, (param, arg) in enumerate(zip(passed, args, strict=True)):
        if arg["type"] == "struct":
            raise Refusal(f"the argument '{param.name}' is a struct or a vector, which Triton does not take")
        own_type = "*" * arg["is_pointer"] + TYPES.get(arg["type"], arg["type"])
        type_name = settings.get(TYPE_PREFIX + param.name) or own_type
        if param.annotation_type and not arg["is_pointer"]:
            type_name = param.annotation_type
        may_assume = not param.do_not_specialize and type_name not in ("u1", "i1")
        if may_assume and arg["is_one"] and not param.annotation_type:
            constants[param.name] = 1
            folded.append(place)
            continue
        signature[param.name] = type_name
        if may_assume and arg["is_aligned"] and not param.do_not_specialize_on_alignment:
            attributes[(param.num,)] = [["tt.divisibility", 16]]
    return triton.compiler.ASTSource(kernel, signature, constants, attributes), folded


def lower(source: Any, capability: int, settings: Json) -> tuple[str, Json]:
    """What triton.compile does, up to the PTX: the run's own ptxas does the rest, and kfarm has its own cache."""
    target = GPUTarget("cuda", capability, 32)
    backend = triton.compiler.make_backend(target)
    options = backend.parse_options({name: settings[name] for name in OPTIONS if name in settings})
    metadata, stages = {"target": target, **vars(options)}, dict[str, Any]()
    backend.add_stages(stages, options, source.language)
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    code = source.make_ir(
        target, options, backend.get_codegen_implementation(options), backend.get_module_map(), context
    )
    for name, stage in stages.items():
        if name != "cubin":
            code = stage(code, metadata)
    if metadata["num_ctas"] != 1 or metadata.get("global_scratch_size"):
        raise Refusal("kfarm launches no Triton kernel that has num_ctas above 1, or that makes tensor descriptors")
    return code, metadata


def fit_parameters(ptx: str, args: list[Json], folded: list[int]) -> str:
    """Triton leaves out the arguments that it folded, and adds pointers to scratch memory, which are null here."""
    head = re.search(r"\.entry (\S+)\(([^)]*)\)", ptx)
    assert head
    declared = [line.strip() for line in head[2].split(",") if line.strip()]
    count = len(args) - len(folded)
    kept, body = declared[:count], ptx[head.end() :]
    for place in folded:
        kept.insert(place, f".param .b{args[place]['type'][1:]} {head[1]}_folded_{place}")
    for hidden in declared[count:]:
        body = re.sub(rf"ld\.param\.[bu]64\s+(%\w+), \[{re.escape(hidden.split()[-1])}\]", r"mov.b64 \1, 0", body)
    return f"{ptx[: head.start()]}.entry {head[1]}(\n\t" + ",\n\t".join(kept) + "\n)" + body


def build(request: Json) -> Json:
    os.chdir(request["folder"])
    macros = [flag[2:].partition("=") for flag in request["flags"] if flag.startswith("-D")]
    settings = {name: value_of(text or "1") for name, _, text in macros}
    folders = [flag[2:] for flag in request["flags"] if flag.startswith("-I")]
    sys.path[:0] = [os.path.dirname(request["source"]) or ".", *folders]
    kernel = load_kernel(request["source"], request["entry"])
    source, folded = specialise(kernel, request["args"], settings)
    ptx, metadata = lower(source, int(re.sub(r"\D", "", request["arch"])), settings)
    ptx = fit_parameters(ptx.replace(os.getcwd() + "/", ""), request["args"], folded)
    unused = [name for name in settings if name.removeprefix(TYPE_PREFIX) not in [*OPTIONS, *kernel.arg_names]]
    return {
        "ptx": re.sub(rf"\.entry {re.escape(metadata['name'])}\(", f".entry {request['entry']}(", ptx),
        "launch": {
            "warps": metadata["num_warps"],
            "shared_bytes": metadata["shared"],
            "is_specific": bool(re.search(r"^\.target sm_\d+a", ptx, re.M)),
        },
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


def answer_in_fork(request: Json) -> Json:
    """So that one source's code leaves nothing behind for the next, and may crash."""
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.close(CHANNEL)
            quiet = os.open(os.devnull, os.O_WRONLY)
            os.dup2(quiet, 1)
            os.dup2(quiet, 2)
            try:
                answer = build(request)
            except BaseException as error:
                answer = {"message": explain(error, request["source"])}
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
    with open(CHANNEL, closefd=False) as requests, open(CHANNEL, "w", closefd=False) as answers:
        for line in requests:
            print(json.dumps(answer_in_fork(json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    serve()
