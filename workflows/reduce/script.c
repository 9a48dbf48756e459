#include "workflows/reduce/script.h"

#include "common/base/embed.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "compiler/toolchain/clang.h"
#include "compiler/toolchain/flags.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

EMBED_FILE(script_body, "workflows/reduce/check.sh");
EMBED_FILE(script_nvrtc, "workflows/reduce/nvrtc.py");

/* What follows each figure in the output of `ptxas -v`. */
static const char *const labels[METRIC_COUNT] = {
    "", "registers", "bytes spill stores", "bytes spill loads", "bytes stack frame", "bytes smem"};

typedef struct {
    Arena *arena;
    const Script *script;
    Text text;
} Writer;

bool script_can_show(Metric metric)
{
    return labels[metric] != NULL;
}

/* A shell takes all that stands within single quotes as it is. */
static void add_quoted(Writer *writer, const char *before, const char *word)
{
    text_printf(&writer->text, "%s'", before);
    for (; *word; word++)
        text_add_bytes(&writer->text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    text_add(&writer->text, "'");
}

static void add_words(Writer *writer, Strings words)
{
    VEC_FOR_EACH (word, words)
        add_quoted(writer, " ", *word);
}

static void add_setting(Writer *writer, const char *name, const char *value)
{
    add_quoted(writer, arena_printf(writer->arena, "%s=", name), value ? value : "");
    text_add(&writer->text, "\n");
}

static const char *source_folder(const Writer *writer)
{
    return path_folder(writer->arena, writer->script->variant->files.items[0].path);
}

static bool add_nvrtc(Writer *writer, const Toolchain *toolchain, Strings options, Error *err)
{
    text_add(&writer->text, "python3 \"$here/nvrtc.py\" \"$1\" \"$2.ptx\"");
    if (toolchain->builtins)
        add_quoted(writer, " ", toolchain->builtins);
    add_quoted(writer, " ", toolchain->nvrtc);
    add_quoted(writer, " -- --gpu-architecture=compute_", writer->script->arch + strlen("sm_"));
    add_quoted(writer, " --include-path=", source_folder(writer));
    add_words(writer, options);
    add_words(writer, writer->script->instances);
    VEC_FOR_EACH (folder, toolchain->include_dirs)
        add_quoted(writer, " --include-path=", *folder);
    return file_write(path_join(writer->arena, writer->script->folder, "nvrtc.py"), script_nvrtc, strlen(script_nvrtc),
                      FILE_PLAIN, err);
}

static bool add_clang(Writer *writer, const Toolchain *toolchain, Strings options, Error *err)
{
    const Script *script = writer->script;
    Toolchain own = {.clang = toolchain->clang ? toolchain->clang : toolchain->spare_clang,
                     .stand_in_arch = toolchain->stand_in_arch};
    Text ignored = {0};

    add_words(writer,
              clang_command(writer->arena, &(FrontRequest){.toolchain = &own, .arch = script->arch, .options = options},
                            "kfarm-prelude", &ignored));
    text_free(&ignored);
    add_quoted(writer, " -iquote ", source_folder(writer));
    text_add(&writer->text, " \"$1\" -o \"$2.ptx\"");
    return clang_write_prelude(writer->arena,
                               arena_printf(writer->arena, "%s/%s/kfarm-prelude", script->folder, script->home), err);
}

static void add_embedded(Writer *writer, const Toolchain *toolchain, Strings flags)
{
    const Variant *variant = writer->script->variant;
    Dim3 block = variant->launch.block;

    add_quoted(writer, "", path_real(writer->arena, PROCESS_SELF));
    add_quoted(writer, " compile \"$1\" -o \"$2.ptx\" --entry \"$entry\" --arch ", writer->script->arch);
    add_quoted(writer, " --toolchain ", path_folder(writer->arena, path_folder(writer->arena, toolchain->ptxas)));
    VEC_FOR_EACH (flag, flags)
        add_quoted(writer, " --flags=", *flag);
    if (dim3_count(block))
        text_printf(&writer->text, " --block %u,%u,%u --shared-bytes %u", block.x, block.y, block.z,
                    variant->launch.shared_bytes);
    for (PassId pass = 0; pass < PASS_COUNT; pass++)
        text_printf(&writer->text, " --pass %s=%s", pass_names[pass],
                    pass_mode_name(writer->arena, pass, variant->passes.mode[pass]));
}

static bool add_front_end(Writer *writer, const Side *side, Strings options, Error *err)
{
    if (text_equal(side->front_end, "nvrtc"))
        return add_nvrtc(writer, &side->toolchain, options, err);
    if (text_equal(side->front_end, "clang"))
        return add_clang(writer, &side->toolchain, options, err);
    /* nvcc hands its arguments to a shell, so the script cannot keep a suite's flags from being run. */
    return error_input(err,
                       "the change is in the front end, and only those of NVRTC and clang can be reduced; move the "
                       "kernel to a file without host code");
}

/* A shell function of the input and a name for its products. */
static bool add_build(Writer *writer, const char *name, const Side *side, Error *err)
{
    Strings words = {0};
    StageFlags flags;

    VEC_FOR_EACH (word, side->toolchain.flags)
        VEC_PUSH(writer->arena, words, *word);
    VEC_FOR_EACH (word, writer->script->variant->flags)
        VEC_PUSH(writer->arena, words, *word);
    if (!flags_route(writer->arena, words, (Strings){0}, &flags, err))
        return false;
    if (!side->toolchain.ptxas)
        return error_input(err, "the toolchain %s has no ptxas, so its figures are only estimates",
                           side->toolchain.offer.name);
    text_printf(&writer->text, "\n%s_build() {\n    ", name);
    if (side->route == ROUTE_EMBEDDED)
        add_embedded(writer, &side->toolchain, words);
    if (side->route == ROUTE_SOURCE && !add_front_end(writer, side, flags.front, err))
        return false;
    add_quoted(writer, side->route == ROUTE_PTX ? "" : " &&\n    ", side->toolchain.ptxas);
    add_quoted(writer, " -v -arch ", writer->script->arch);
    add_words(writer, flags.ptxas);
    text_printf(&writer->text, " \"%s\" -o \"$2.cubin\"\n}\n", side->route == ROUTE_PTX ? "$1" : "$2.ptx");
    return true;
}

bool script_write(Arena *arena, const Script *script, Error *err)
{
    const char *path = path_join(arena, script->folder, "check.sh");
    Writer writer = {arena, script, {0}};

    text_add(&writer.text,
             "#!/bin/sh\n# Usage: check.sh [INPUT]\n"
             "# Builds the input in both ways, prints the two figures, and succeeds if they show the change.\n"
             "# On another machine, mend the paths in old_build and new_build.\n");
    add_setting(&writer, "name", script->input);
    add_setting(&writer, "folder", script->home);
    add_setting(&writer, "entry", script->symbol);
    add_setting(&writer, "metric", metric_names[script->metric]);
    if (script->metric == METRIC_STATUS) {
        add_setting(&writer, "old_outcome", script->old.outcome);
        add_setting(&writer, "new_outcome", script->new.outcome);
    } else {
        add_setting(&writer, "label", labels[script->metric]);
        text_printf(&writer.text, "least=%" PRId64 "\n", script->least);
    }
    bool ok = add_build(&writer, "old", &script->old, err) && add_build(&writer, "new", &script->new, err);
    text_add(&writer.text, script_body);
    ok = ok && file_write(path, writer.text.data, writer.text.length, FILE_PLAIN, err) &&
         (chmod(path, 0755) == 0 || error_system(err, "cannot make %s executable", path));
    text_free(&writer.text);
    return ok;
}
