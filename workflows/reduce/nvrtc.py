#!/usr/bin/env python3
"""Compiles CUDA to PTX with NVRTC, which has no program of its own.

Usage: nvrtc.py SOURCE OUTPUT LIBRARY... -- OPTION...

An option that does not start with a dash is a template kernel to instantiate.
"""

import ctypes
import os
import sys
from pathlib import Path


def fetch(library: ctypes.CDLL, program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    library[f"nvrtcGet{what}Size"](program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    library[f"nvrtcGet{what}"](program, text)
    return text.value


def main() -> int:
    source, output, *rest = sys.argv[1:]
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    # NVRTC comes last: it finds its builtins only if they are loaded already.
    nvrtc = [ctypes.CDLL(path) for path in rest[: rest.index("--")]][-1]
    words = [os.fsencode(word) for word in rest[rest.index("--") + 1 :]]
    options = [word for word in words if word.startswith(b"-")]
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), Path(source).read_bytes(), os.fsencode(source), 0, None, None)
    for instance in set(words) - set(options):
        nvrtc.nvrtcAddNameExpression(program, instance)
    status = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    sys.stderr.buffer.write(fetch(nvrtc, program, "ProgramLog"))
    if status == 0:
        Path(output).write_bytes(fetch(nvrtc, program, "PTX"))
    return 1 if status else 0


if __name__ == "__main__":
    sys.exit(main())
