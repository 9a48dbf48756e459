#include "workflows/tune/winner.h"

#include "common/base/embed.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "results/formats/export.h"
#include "workflows/tune/assumptions.h"

#include <string.h>
#include <unistd.h>

EMBED_FILE(winner_header_start, "workflows/tune/templates/winner.h.in");
EMBED_FILE(winner_example, "workflows/tune/templates/example.c.in");

typedef struct {
    const char *stem; /* of its files, and of its names in the header */
    const Contender *contender;
    Variant variant;
    Assumptions assumptions;
    bool has_cubin;
} Kernel;

typedef struct {
    const Tuner *tuner;
    Arena *arena;
    const char *folder;
    Error *err;
} Exporter;

/* Leaves the text empty. */
static bool write_file(const Exporter *exporter, const char *name, Text *text)
{
    bool ok = file_write(path_join(exporter->arena, exporter->folder, name), text_string(text), text->length,
                         FILE_PLAIN, exporter->err);

    text_free(text);
    return ok;
}

static bool fetch(const Exporter *exporter, const char *hash, Text *bytes)
{
    return client_artefact(exporter->tuner->client, hash, bytes, exporter->err);
}

/* So that no file of an earlier export passes for part of this one. */
static void remove_code(const Exporter *exporter, const char *stem)
{
    unlink(arena_printf(exporter->arena, "%s/%s.ptx", exporter->folder, stem));
    unlink(arena_printf(exporter->arena, "%s/%s.cubin", exporter->folder, stem));
}

/* Writes the very code that was checked. */
static bool write_code(const Exporter *exporter, Kernel *kernel)
{
    const json_t *result = kernel->contender->result;
    const char *ptx_hash = json_get_text(result, "ptx_hash"), *cubin_hash = json_get_text(result, "cubin_hash");
    Point point = contender_point(exporter->tuner, kernel->contender);
    Resolver resolver = {.inputs = exporter->tuner->plan.inputs, .launches = true};
    Text code = {0};

    if (!ptx_hash)
        return error_system(exporter->err, "the %s's code was too large to be stored; `kfarm compile` builds it",
                            kernel->stem);
    if (!resolve_variant(exporter->arena, &resolver, &point, &kernel->variant, exporter->err) ||
        !fetch(exporter, ptx_hash, &code))
        return false;
    const char *ptx = arena_strdup(exporter->arena, text_string(&code));
    kernel->has_cubin = cubin_hash != NULL;
    return write_file(exporter, arena_printf(exporter->arena, "%s.ptx", kernel->stem), &code) &&
           assumptions_find(exporter->arena, &kernel->variant, ptx, json_get_string(result, "symbol"),
                            &kernel->assumptions, exporter->err) &&
           (!cubin_hash || (fetch(exporter, cubin_hash, &code) &&
                            write_file(exporter, arena_printf(exporter->arena, "%s.cubin", kernel->stem), &code)));
}

/* In the form of nvcc's --options-file, which a shell reads the same way. */
static void add_flags(const Kernel *kernel, Text *text)
{
    text_printf(text, "-arch=%s", json_get_string(kernel->contender->result, "arch"));
    VEC_FOR_EACH (flag, kernel->variant.flags) {
        bool quoted = strpbrk(*flag, " \t\"'\\$`;&|<>()*?[]#~{}") != NULL;
        text_add(text, quoted ? " \"" : " ");
        for (const char *c = *flag; *c; c++)
            text_printf(text, strchr("\"\\$`", *c) ? "\\%c" : "%c", *c);
        text_add(text, quoted ? "\"" : "");
    }
}

static void declare_kernel(Arena *arena, const Kernel *kernel, Text *text)
{
    assumptions_declare(arena, &kernel->assumptions, kernel->stem,
                        arena_printf(arena, "%s.%s", kernel->stem, kernel->has_cubin ? "cubin" : "ptx"), text);
}

static bool write_header(const Exporter *exporter, const Kernel *winner, const Kernel *fallback)
{
    Point point = contender_point(exporter->tuner, winner->contender);
    Text text = {0};

    text_add(&text, winner_header_start);
    declare_kernel(exporter->arena, winner, &text);
    if (fallback) {
        declare_kernel(exporter->arena, fallback, &text);
        text_add(&text, "\n#define KFARM_HAS_FALLBACK 1\n");
    }
    text_add(
        &text,
        "\n/* The winner's params, as its source was compiled with them, and its vars. */\n#ifndef KFARM_NO_PARAMS\n");
    for (size_t i = 0; i < point.c->named_axes; i++)
        text_printf(&text, "#define %s%s %s\n", point.c->axes.items[i].kind == AXIS_VAR ? "KFARM_VAR_" : "",
                    point.c->axes.items[i].name, point.choices[i]->text);
    text_add(&text, "#endif\n\n#endif\n");
    return write_file(exporter, "winner.h", &text);
}

static json_t *describe_kernel(Arena *arena, const Kernel *kernel)
{
    json_t *described = json_copy(kernel->contender->result);
    Text flags = {0};

    add_flags(kernel, &flags);
    json_set_text(described, "nvcc_flags", text_finish(&flags, arena));
    json_object_set_new(described, "assumptions", assumptions_list(arena, &kernel->assumptions));
    return described;
}

/* The example makes one ordinary launch, on scalars and flat buffers. */
static bool suits_example(const Kernel *kernel)
{
    const Launch *launch = &kernel->variant.launch;
    bool suits = kernel->assumptions.steps.count == 1 && !launch->cooperative && !launch->pointees.count;

    VEC_FOR_EACH (arg, launch->args)
        suits &= !arg->texture.rank && !arg->same_as && !arg->varies && (arg->count || !arg->struct_bytes);
    return suits;
}

static bool write_example(const Exporter *exporter, const Kernel *winner, const Kernel *fallback)
{
    Text text = {0};

    unlink(path_join(exporter->arena, exporter->folder, "example.c"));
    if (!suits_example(winner) || (fallback && !suits_example(fallback)))
        return true;
    text_add(&text, winner_example);
    return write_file(exporter, "example.c", &text);
}

static bool write_descriptions(const Exporter *exporter, const Kernel *winner, const Kernel *fallback)
{
    json_t *described = describe_kernel(exporter->arena, winner);
    Text text = {0};

    json_object_set_new(described, "fallback", fallback ? describe_kernel(exporter->arena, fallback) : json_null());
    export_json(described, &text);
    json_decref(described);
    if (!write_file(exporter, "winner.json", &text))
        return false;
    add_flags(winner, &text);
    text_add(&text, "\n");
    return write_file(exporter, "winner.flags", &text) && write_example(exporter, winner, fallback) &&
           write_header(exporter, winner, fallback);
}

bool winner_export(const Tuner *tuner, const Ranking *ranking, const char *folder, Error *err)
{
    Exporter exporter = {tuner, tuner->arena, folder, err};
    Kernel winner = {"winner", .contender = ranking->contenders.items}, general = {.stem = "fallback"};
    bool specialised = contender_is_specialised(winner.contender);

    VEC_FOR_EACH (contender, ranking->contenders)
        if (specialised && !general.contender && !contender_is_specialised(contender))
            general.contender = contender;
    const Kernel *fallback = general.contender ? &general : NULL;
    remove_code(&exporter, winner.stem);
    remove_code(&exporter, general.stem);
    if (!write_code(&exporter, &winner) || (fallback && !write_code(&exporter, &general)) ||
        !write_descriptions(&exporter, &winner, fallback))
        return false;
    if (specialised && !fallback)
        log_warning("no general variant was correct, so the export has no fallback");
    if (specialised && tuner->plan.sizes == SIZES_SIM)
        log_warning("the winner was specialised for the sim sizes, at which it was checked; --sizes gpu searches at "
                    "the others");
    fprintf(stderr, "Wrote the winner to %s%s\n", folder,
            winner.variant.backend == BACKEND_EMBEDDED
                ? "; it is the embedded backend's, so use its PTX or cubin: the flags alone do not give it"
                : "");
    return true;
}
