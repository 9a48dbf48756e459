#include "tests/fuzz/readers.h"

#include "common/base/expr.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/data/npy.h"
#include "compiler/ptx/ptx.h"
#include "compiler/toolchain/cubin.h"
#include "compiler/toolchain/cubin_kernels.h"
#include "workflows/import/binary.h"
#include "workflows/import/kernels.h"
#include "workflows/import/log.h"

#include <stdio.h>
#include <string.h>

static void require(bool promise, const char *what, const Error *err)
{
    if (!promise) {
        fprintf(stderr, "%s: %s\n", what, err ? err->text : "no");
        abort();
    }
}

const char *fuzz_as_file(const FuzzInput *input, const char *name)
{
    const char *path = path_join(input->arena, input->folder, name);
    Error err;

    require(file_write(path, input->bytes.data, input->bytes.length, FILE_PLAIN, &err), "scratch", &err);
    return path;
}

bool fuzz_expression(FuzzInput *input)
{
    static const char *names[] = {"n", "low", "high", "x", "zero", "type"};
    const Value values[] = {value_of_integer(48), value_of_integer(INT64_MIN), value_of_integer(UINT64_MAX),
                            value_of_real(-2.5),  value_of_integer(0),         {.kind = VALUE_TEXT, .text = "f32"}};
    const Strings known = {names, COUNT_OF(names), 0};
    const char *function;
    ExprList args = {0};
    Value result;
    Error err;

    expr_parse_call(input->arena, input->bytes.data, known, &function, &args, &err);
    expr_constant(input->bytes.data, &result, &err);
    const Expr *expr = expr_parse(input->arena, input->bytes.data, known, &err);
    if (!expr || !expr_evaluate(expr, values, &result, &err))
        return false;
    expr_reads(expr, 0);
    value_format(result);
    for (DType type = 0; type < DTYPE_COUNT; type++)
        dtype_from_value(type, result, &(uint64_t){0}, &err);
    return true;
}

bool fuzz_ptx(FuzzInput *input)
{
    Text printed = {0};
    Error err;
    const PtxModule *module = ptx_parse(input->arena, "fuzz.ptx", input->bytes.data, &err);

    if (module)
        ptx_print(module, &printed);
    text_free(&printed);
    return module != NULL;
}

bool fuzz_npy(FuzzInput *input)
{
    static const DType types[] = {DTYPE_U8, DTYPE_BF16, DTYPE_F32, DTYPE_I64};
    const char *path = fuzz_as_file(input, "fuzz.npy");
    uint64_t count;
    Error err;

    for (const DType *type = types; type < types + COUNT_OF(types); type++) {
        if (!npy_count(path, *type, &count, &err))
            continue;
        require(count <= input->bytes.length, "the count fits the file", NULL);
        require(npy_read(path, *type, count, arena_alloc(input->arena, count, dtype_size(*type)), &err),
                "what was counted can be read", &err);
        return true;
    }
    return false;
}

static bool report_and_free(Sightings *sightings, bool was_read)
{
    json_t *results = json_array();

    if (was_read)
        kernels_report(sightings, results);
    bool found = json_array_size(results) > 0;
    json_decref(results);
    VEC_FREE(sightings->all);
    return found;
}

/* Alone, or inside a fatbin, an object or an archive. */
bool fuzz_cubin(FuzzInput *input)
{
    const char *path = fuzz_as_file(input, "fuzz.o");
    Sightings sightings = {.arena = input->arena};
    CubinKernels list = {0};
    KernelCode code;
    Error err;

    bool listed = cubin_list_kernels(input->arena, &input->bytes, &list, &err) && list.kernels.count;
    cubin_read_code(&input->bytes, listed ? list.kernels.items[0].symbol : "saxpy", &code, &err);
    return report_and_free(&sightings, binary_is_known(path) && binary_read(&sightings, path, &err));
}

bool fuzz_log(FuzzInput *input)
{
    Sightings sightings = {.arena = input->arena};
    Error err;

    return report_and_free(&sightings, import_read_log(&sightings, "fuzz.log", &input->bytes, NULL, &err));
}

bool fuzz_feed(const char *reader, const char *folder, const void *bytes, size_t size)
{
#define X(name) text_equal(reader, #name) ? fuzz_##name:
    bool (*read)(FuzzInput *) = FUZZ_READERS(X) NULL;
#undef X
    require(read != NULL, "there is such a reader", NULL);
    /* Of the exact size, so that ASan sees any read past it. */
    FuzzInput input = {arena_new(), folder, {memcpy(memory_new(size + 1, 1), bytes, size), size, size + 1}};

    log_set_style(LOG_QUIET);
    bool accepted = read(&input);
    text_free(&input.bytes);
    arena_free(input.arena);
    return accepted;
}
