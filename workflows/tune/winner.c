#include "workflows/tune/winner.h"

#include "common/base/embed.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "results/formats/export.h"
#include "workflows/tune/assumptions.h"
#include "workflows/tune/winner_original.h"
#include "workflows/tune/winner_triton.h"

#include <string.h>
#include <unistd.h>

EMBED_FILE(winner_header_start, "workflows/tune/templates/winner.h.in");
EMBED_FILE(winner_example, "workflows/tune/templates/example.c.in");

typedef struct {
    const char *stem; /* of its files, and of its names in the header */
    ExportedCode code;
    Variant variant;
    Assumptions assumptions;
} Kernel;

typedef struct {
    const Tuner *tuner;
    Arena *arena;
    const char *folder;
    Point point;                       /* the winner's */
    Kernel winner, fallback, launcher; /* the last two have code only beside a winner of the embedded backend */
    Error *err;
} Exporter;

static bool write_copy(const Exporter *exporter, const char *name, const Text *text)
{
    return file_write(path_join(exporter->arena, exporter->folder, name), text_string(text), text->length, FILE_PLAIN,
                      exporter->err);
}

/* Leaves the text empty. */
static bool write_file(const Exporter *exporter, const char *name, Text *text)
{
    bool ok = write_copy(exporter, name, text);

    text_free(text);
    return ok;
}

/* So that no file of an earlier export passes for part of this one. */
static void remove_code(const Exporter *exporter, const char *stem)
{
    unlink(arena_printf(exporter->arena, "%s/%s.ptx", exporter->folder, stem));
    unlink(arena_printf(exporter->arena, "%s/%s.cubin", exporter->folder, stem));
}

static bool write_code(const Exporter *exporter, Kernel *kernel)
{
    remove_code(exporter, kernel->stem);
    return !kernel->code.result ||
           (write_copy(exporter, arena_printf(exporter->arena, "%s.ptx", kernel->stem), &kernel->code.ptx) &&
            (!kernel->code.cubin.length ||
             write_copy(exporter, arena_printf(exporter->arena, "%s.cubin", kernel->stem), &kernel->code.cubin)));
}

static const char *file_of(Arena *arena, const Kernel *kernel)
{
    return arena_printf(arena, "%s.%s", kernel->stem, kernel->code.cubin.length ? "cubin" : "ptx");
}

static bool find_assumptions(const Exporter *exporter, Kernel *kernel)
{
    return assumptions_find(exporter->arena, &kernel->variant, text_string(&kernel->code.ptx),
                            json_get_string(kernel->code.result, "symbol"), &kernel->assumptions, exporter->err);
}

/* The winner is the very code that was checked. It is worth having even if the original cannot be built, as after an
 * interrupt; the launcher then refuses the launches that it is wrong for. */
static bool gather_code(Exporter *exporter)
{
    const Tuner *tuner = exporter->tuner;
    Kernel *winner = &exporter->winner, *fallback = &exporter->fallback;
    Error why;

    if (!find_assumptions(exporter, winner))
        return false;
    if (winner->variant.backend != BACKEND_EMBEDDED)
        return true;
    fallback->variant = winner->variant;
    fallback->variant.backend = BACKEND_VENDOR;
    if (original_build(tuner, &winner->variant, &winner->code, &fallback->code, &exporter->launcher.code, &why))
        return find_assumptions(exporter, fallback);
    log_warning("the export has no fallback, as the original kernel could not be built: %s", why.text);
    exported_code_free(&fallback->code);
    exported_code_free(&exporter->launcher.code);
    return true;
}

/* In the form of nvcc's --options-file, which a shell reads the same way. */
static void add_flags(const Kernel *kernel, Text *text)
{
    text_printf(text, "-arch=%s", json_get_string(kernel->code.result, "arch"));
    VEC_FOR_EACH (flag, kernel->variant.flags) {
        bool quoted = strpbrk(*flag, " \t\"'\\$`;&|<>()*?[]#~{}") != NULL;
        text_add(text, quoted ? " \"" : " ");
        for (const char *c = *flag; *c; c++)
            text_printf(text, strchr("\"\\$`", *c) ? "\\%c" : "%c", *c);
        text_add(text, quoted ? "\"" : "");
    }
}

/* Whether a #define of this text ends with its line, and draws no warning. */
static bool suits_macro(const char *value)
{
    char quote = 0;

    for (const char *at = value; *at; at++) {
        if (!quote && (strchr("\\#", *at) || text_starts_with(at, "/*") || text_starts_with(at, "//")))
            return false;
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '"' || *at == '\'')
            quote = (char)(!quote ? *at : quote == *at ? 0 : quote);
    }
    return !quote && !strstr(value, "??");
}

static void define_params(const Point *point, Text *text)
{
    text_add(
        text,
        "\n/* The winner's params, as its source was compiled with them, and its vars. */\n#ifndef KFARM_NO_PARAMS\n");
    for (size_t i = 0; i < point->c->named_axes; i++) {
        const Axis *axis = &point->c->axes.items[i];
        const char *prefix = axis->kind == AXIS_VAR ? "KFARM_VAR_" : "", *value = point->choices[i]->text;

        if (suits_macro(value))
            text_printf(text, "#define %s%s %s\n", prefix, axis->name, value);
        else
            text_printf(text, "/* %s%s is no C text; winner.json has it. */\n", prefix, axis->name);
    }
    text_add(text, "#endif\n");
}

/* A winner of the vendor's backend is its own original. An original that is itself the backend's output, and relies
 * on facts, is nothing to fall back to. */
static const char *original_suffix(Arena *arena, const Kernel *winner, const Kernel *fallback)
{
    const Kernel *original = winner->variant.backend == BACKEND_VENDOR ? winner : fallback;

    if (!original || facts_read(arena, text_string(&original->code.ptx)).count)
        return NULL;
    return fallback ? ORIGINAL_SUFFIX : "";
}

static bool write_header(const Exporter *exporter, const Kernel *winner, const Kernel *fallback)
{
    Arena *arena = exporter->arena;
    const char *suffix = original_suffix(arena, winner, fallback);
    Text text = {0};

    text_add(&text, winner_header_start);
    text_printf(&text, "\n#define KFARM_LAUNCHER_FILE \"%s\"\n",
                file_of(arena, fallback ? &exporter->launcher : winner));
    assumptions_declare(arena, &winner->assumptions, winner->stem, file_of(arena, winner), suffix, &text);
    if (fallback) {
        assumptions_declare(arena, &fallback->assumptions, fallback->stem, file_of(arena, fallback), NULL, &text);
        text_add(&text, "\n#define KFARM_HAS_FALLBACK 1\n");
    }
    define_params(&exporter->point, &text);
    text_add(&text, "\n#endif\n");
    return write_file(exporter, "winner.h", &text);
}

static json_t *describe_kernel(Arena *arena, const Kernel *kernel)
{
    json_t *described = json_copy(kernel->code.result);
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

static bool write_example(const Exporter *exporter, const Kernel *winner)
{
    Text text = {0};

    unlink(path_join(exporter->arena, exporter->folder, "example.c"));
    if (!suits_example(winner))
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
    return write_file(exporter, "winner.flags", &text) && write_example(exporter, winner) &&
           write_header(exporter, winner, fallback);
}

static bool write_for_triton(const Exporter *exporter)
{
    const Kernel *winner = &exporter->winner;
    Text text = {0};

    export_json(winner->code.result, &text);
    if (!write_file(exporter, "winner.json", &text))
        return false;
    winner_write_python(exporter->arena, &winner->variant, winner->code.result, &text);
    return write_file(exporter, "winner.py", &text);
}

static void report(const Exporter *exporter, const Contender *best)
{
    if (contender_is_specialised(best) && exporter->tuner->plan.sizes == SIZES_SIM)
        log_warning("the winner was specialised for the sim sizes, at which it was checked; --sizes gpu searches at "
                    "the others");
    fprintf(stderr, "Wrote the winner to %s%s\n", exporter->folder,
            exporter->winner.variant.backend == BACKEND_EMBEDDED
                ? "; it is the embedded backend's, so use its PTX or cubin: the flags alone do not give it"
                : "");
}

bool winner_export(const Tuner *tuner, const Ranking *ranking, const char *folder, Error *err)
{
    const Contender *best = ranking->contenders.items;
    Exporter exporter = {tuner,
                         tuner->arena,
                         folder,
                         contender_point(tuner, best),
                         .winner.stem = "winner",
                         .fallback.stem = "fallback",
                         .launcher.stem = "launcher",
                         .err = err};
    Kernel *kernels[] = {&exporter.winner, &exporter.fallback, &exporter.launcher};
    bool is_triton = text_equal(json_get_text(best->result, "front_end"), "triton");
    Resolver resolver = {.inputs = tuner->plan.inputs, .launches = true};
    bool ok = resolve_variant(tuner->arena, &resolver, &exporter.point, &exporter.winner.variant, err) &&
              exported_code_fetch(tuner->client, json_incref(best->result), &exporter.winner.code, err) &&
              (is_triton || gather_code(&exporter));

    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        ok = ok && write_code(&exporter, kernels[i]);
    ok = ok && (is_triton ? write_for_triton(&exporter)
                          : write_descriptions(&exporter, &exporter.winner,
                                               exporter.fallback.code.result ? &exporter.fallback : NULL));
    if (ok)
        report(&exporter, best);
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        exported_code_free(&kernels[i]->code);
    return ok;
}
