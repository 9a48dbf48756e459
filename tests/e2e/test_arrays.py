"""Arrays as NumPy's users save them, and formulas."""

import json

import numpy
import pytest

COPY = """
extern "C" __global__ void copy(unsigned char *out, const unsigned char *in, int bytes)
{
    for (int i = 0; i < bytes; i++) out[i] = in[i];
}
"""
FIELDS = [{"name": "tag", "type": "u8"}, {"name": "at", "type": "float2"}, {"name": "count", "type": "i32"}]
IN_MEMORY = numpy.dtype(
    {"names": ["tag", "at", "count"], "formats": ["u1", "2f4", "i4"], "offsets": [0, 8, 16], "itemsize": 24}
)


def copy(kfarm, given, wanted, size, status=0, **keys):
    """Runs a kernel that copies `size` bytes. An array among the buffers' keys is saved as a file."""
    args = []
    for name, buffer in ("out", wanted), ("in", given):
        args.append({"name": name, **buffer})
        for key, value in buffer.items():
            if isinstance(value, numpy.ndarray):
                numpy.save(kfarm.folder / f"{name}.npy", value)
                args[-1][key] = f"{name}.npy"
    args.append({"name": "bytes", "type": "i32", "value": size})
    case = {"name": "copy", "source": "copy.cu", "backend": "vendor", "grid": 1, "block": 1, "args": args, **keys}
    kfarm.write("copy.cu", COPY)
    kfarm.write("suite.yaml", json.dumps({"cases": [case]}))
    done = kfarm("run", "suite.yaml", "--on", "sim", "--no-estimate", "--json", status=status)
    return done.stderr if status == 2 else [result["status"] for result in json.loads(done.stdout)["results"]]


def bytes_of(array):
    return {"type": "u8", "count": array.nbytes, "expect": numpy.frombuffer(array.tobytes(), "u1")}


@pytest.mark.parametrize("saved, element", [("<c8", "cuComplex"), (">c16", "cuDoubleComplex")])
def test_complex_numbers_are_pairs(kfarm, saved, element):
    numbers = (numpy.arange(6).reshape(2, 3) * (1 + 2j)).astype("<" + saved[1:])
    given = {"type": element, "file": numpy.asfortranarray(numbers.astype(saved))}
    assert copy(kfarm, given, bytes_of(numbers), numbers.nbytes) == ["pass"]


@pytest.mark.parametrize("saved", ["f2", "f4"])
def test_floats_are_converted_to_bf16(kfarm, saved):
    given = {"type": "bf16", "file": numpy.array([3, -0.5], saved)}
    assert copy(kfarm, given, bytes_of(numpy.array([0x4040, 0xBF00], "u2")), 4) == ["pass"]


def test_one_file_of_doubles_serves_each_type(kfarm):
    thirds = numpy.arange(4) / 3
    given, wanted = {"type": "${T}", "file": thirds}, {"type": "${T}", "count": 4, "expect": thirds}
    assert copy(kfarm, given, wanted, 16, status=1, vars={"T": ["f32", "f64"]}) == ["pass", "wrong"]


def test_records_are_read_by_name(kfarm):
    saved = numpy.array([(7, (1.5, 2.5), 1), (-8, (3, 4), 2)], [("count", "i8"), ("at", ">f8", 2), ("tag", "u1")])
    laid_out = numpy.zeros(2, IN_MEMORY)
    for name in IN_MEMORY.names:
        laid_out[name] = saved[name]
    given = {"fields": FIELDS, "file": saved}
    assert copy(kfarm, given, bytes_of(laid_out), 48) == ["pass"]
    wanted = {"fields": FIELDS, "count": 2, "expect": laid_out}
    assert copy(kfarm, given, wanted, 48) == ["pass"]
    assert copy(kfarm, given, wanted, 40, status=1) == ["wrong"]


def test_a_formula_follows_the_params_and_a_define_reaches_the_compiler(kfarm):
    given = {"type": "i32", "count": 4, "fill": "formula(k * i)"}
    wanted = {"type": "i32", "count": 4, "expect": "formula(i << 1)"}
    assert copy(kfarm, given, wanted, 16, status=1, vars={"k": [1, 2]}) == ["wrong", "pass"]
    defines = {"char": "'short' if k == 2 else 'int'"}
    assert copy(kfarm, given, wanted, 8, vars={"k": 2}, defines=defines) == ["pass"]


@pytest.mark.parametrize(
    "given, message",
    [
        ({"type": "cuComplex", "file": numpy.zeros(2, "c16")}, ".astype(numpy.complex64)"),
        ({"type": "i32", "file": numpy.zeros(2, "f4")}, "if every value is a whole number"),
        ({"type": "f32", "file": numpy.zeros(2, IN_MEMORY)}, "give the buffer 'fields'"),
        ({"fields": FIELDS[1:], "file": numpy.zeros(2, IN_MEMORY)}, "has the field 'tag', which 'in' lacks"),
        ({"fields": FIELDS, "file": numpy.zeros(2, [("tag", "u1")])}, "lacks the field 'at'"),
        ({"fields": FIELDS[:1], "file": numpy.array([(300,)], [("tag", "i4")])}, "300 does not fit u8"),
    ],
)
def test_what_would_lose_data_is_refused(kfarm, given, message):
    assert message in copy(kfarm, given, {"type": "u8", "count": 1}, 1, status=2)


def test_a_fill_of_many_chunks_has_each_in_its_place(kfarm):
    kfarm.write("k.cu", "__global__ void k(int *y, const int *x) { *y = x[3] + x[1500000] + x[5499999]; }")
    args = "[{name: y, type: i32, count: 1, expect: 7000002}, {name: x, type: i32, count: 5500000, fill: iota}]"
    kfarm.write("s.yaml", f"suite: s\ncases: [{{name: k, source: k.cu, grid: 1, block: 1, args: {args}}}]\n")
    assert [result["status"] for result in kfarm.results("s.yaml", "--backend", "vendor")] == ["pass"]
