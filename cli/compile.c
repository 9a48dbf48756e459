#include "workflows/compile/compile.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "common/base/suggest.h"
#include "common/data/occupancy.h"

#include <string.h>

static bool read_pass(Arena *arena, const char *text, PassSetting *setting, Error *err)
{
    char *name = arena_strdup(arena, text), *mode = strchr(name, '=');

    if (mode)
        *mode++ = '\0';
    if (!pass_parse(name, &setting->pass))
        return error_input(err, "there is no pass '%s'%s", name, suggest_from(name, pass_names).text);
    return (mode && pass_mode_parse(setting->pass, mode, &setting->mode)) ||
           error_input(err, "--pass takes %s=%s", name, pass_list_modes(arena, setting->pass));
}

static bool read_block(const char *text, Dim3 *block, Error *err)
{
    uint32_t sizes[] = {1, 1, 1};
    const char *at = text;

    for (unsigned axis = 0; axis < 3 && (axis == 0 || *at == ','); axis++) {
        char *end;
        unsigned long size = strtoul(at + (axis > 0), &end, 10);

        sizes[axis] = size <= MAX_BLOCK_THREADS ? (uint32_t)size : 0;
        at = end;
    }
    *block = (Dim3){sizes[0], sizes[1], sizes[2]};

    uint64_t threads = dim3_count(*block);
    return (!*at && threads && threads <= MAX_BLOCK_THREADS) ||
           error_input(err, "--block takes X[,Y[,Z]] with 1 to %d threads in all, not '%s'", MAX_BLOCK_THREADS, text);
}

static bool read_passes(const Options *options, CompileRequest *request, Error *err)
{
    const char *stage = request->dump_after = option_text(options, OPTION_DUMP_AFTER);
    PassSetting setting;

    VEC_FOR_EACH (text, options->values[OPTION_PASS]) {
        if (!read_pass(options->arena, *text, &setting, err))
            return false;
        VEC_PUSH(options->arena, request->passes, setting);
    }
    return !stage || pass_parse(stage, &setting.pass) || text_equal(stage, "import") || text_equal(stage, "all") ||
           error_input(err, "--dump-after takes import, all or a pass%s", suggest_from(stage, pass_names).text);
}

static bool read_request(const Options *options, CompileRequest *request, Error *err)
{
    const char *block = option_text(options, OPTION_BLOCK), *output = option_text(options, OPTION_OUTPUT);
    unsigned *shared_bytes = ARENA_NEW(options->arena, unsigned);

    *request = (CompileRequest){.entry = option_text(options, OPTION_ENTRY),
                                .frozen = options->values[OPTION_FROZEN],
                                .shared_bytes = option_text(options, OPTION_SHARED_BYTES) ? shared_bytes : NULL,
                                .explains = option_text(options, OPTION_EXPLAIN) != NULL,
                                .wants_cubin = output && text_ends_with(output, ".cubin")};
    VEC_FOR_EACH (flags, options->values[OPTION_FLAGS])
        for (char *rest = arena_strdup(options->arena, *flags), *word; (word = strtok_r(NULL, " \t", &rest)) != NULL;)
            VEC_PUSH(options->arena, request->flags, word);
    return request_read(options, &request->run, err) && read_passes(options, request, err) &&
           (!block || read_block(block, &request->block, err)) &&
           option_count(options, OPTION_SHARED_BYTES, 0, UINT32_MAX, shared_bytes, err);
}

static int compile_file(const Options *options, Error *err)
{
    CompileRequest request;
    Text product = {0}, notes = {0};
    bool ok = read_request(options, &request, err) && compile_alone(&request, &product, &notes, err);

    output_safely(stderr, text_string(&notes));
    ok = ok && output_document(option_text(options, OPTION_OUTPUT), &product, err);
    text_free(&notes);
    text_free(&product);
    return ok ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_compile = {
    .name = "compile",
    .operands = "FILE",
    .summary = "Run kfarm's optimiser on a .cu or .ptx file, or a suite's case. Write PTX, or a cubin with -o X.cubin.",
    .example = "kfarm compile kernel.cu --block 256 --explain -o kernel.ptx",
    .options = "output arch toolchain entry flags block shared-bytes pass frozen explain dump-after case set sizes",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = compile_file,
};
