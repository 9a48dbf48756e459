#include "workflows/import/kernels.h"

#include "common/base/log.h"
#include "common/data/status.h"
#include "common/data/variant.h"
#include "compiler/toolchain/entry.h"
#include "workflows/import/merge.h"
#include "workflows/import/origin.h"

#include <math.h>
#include <string.h>

#define UNLINKED_WARNING \
    "these figures are from before the device link, which may raise them; import the linked program too"

enum { MOST_WARNINGS = 20 };

static const char *const figure_names[FIGURE_COUNT] = {"registers",    "shared_bytes", "stack_bytes",
                                                       "spill_stores", "spill_loads",  "code_bytes"};

typedef struct {
    const Sighting *seen;
    const char *source; /* "" if it is not known */
    const char *name, *signature, *rival;
} Kernel;

/* Counts the different `member`s under `key`. Neither need be UTF-8. */
static void enrol(json_t *sets, const char *key, const char *member)
{
    if (!json_object_get(sets, key))
        json_object_set_new_nocheck(sets, key, json_object());
    json_object_set_new_nocheck(json_object_get(sets, key), member, json_true());
}

/* Files that would share a name get more of their paths. */
static void name_sources(Kernel *kernels, size_t count)
{
    unsigned *more = memory_new(count, sizeof *more);

    for (bool changed = true; changed;) {
        json_t *paths = json_object();
        changed = false;
        for (size_t i = 0; i < count; i++) {
            const Origin *origin = &kernels[i].seen->origin;
            kernels[i].source = origin->path ? origin_tail(origin->path, origin->depth + more[i]) : "";
            enrol(paths, kernels[i].source, origin->path ? origin->path : "");
        }
        for (size_t i = 0; i < count; i++) {
            if (json_object_size(json_object_get(paths, kernels[i].source)) > 1 &&
                kernels[i].source != kernels[i].seen->origin.path) {
                more[i]++;
                changed = true;
            }
        }
        json_decref(paths);
    }
    free(more);
}

static int compare_identity(const Kernel *a, const Kernel *b)
{
    int order = strcmp(a->source, b->source);

    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->signature, b->signature);
    return order ? order : strverscmp(a->seen->arch, b->seen->arch);
}

static int by_identity(const void *first, const void *second)
{
    const Kernel *a = first, *b = second;
    int order = compare_identity(a, b);

    /* Namesakes must come in the same order after every build. */
    order = order ? order : a->seen->by_chance - b->seen->by_chance;
    for (size_t i = 0; !order && a->seen->by_chance && i < FIGURE_COUNT; i++) {
        double left = fmin(a->seen->figures[i], INFINITY), right = fmin(b->seen->figures[i], INFINITY);
        order = (left > right) - (left < right);
    }
    return order ? order : (a->seen->order > b->seen->order) - (a->seen->order < b->seen->order);
}

/* Only overloads keep their parameters, so that a series outlasts a new parameter. */
static void name_overloads(Kernel *kernels, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && text_equal(kernels[end].source, kernels[first].source) &&
               text_equal(kernels[end].name, kernels[first].name))
            end++;
        bool overloaded = !text_equal(kernels[first].signature, kernels[end - 1].signature);
        for (size_t i = first; overloaded && i < end; i++)
            kernels[i].name = kernels[i].signature;
    }
}

/* One kernel that was built several ways is told apart by target or else by order. Gives how many went by order. */
static size_t name_rivals(Arena *arena, Kernel *kernels, size_t count)
{
    size_t numbered = 0;

    for (size_t first = 0, end = 0; first < count; first = end) {
        json_t *labels = json_object();
        for (; end < count && compare_identity(&kernels[first], &kernels[end]) == 0; end++)
            if (kernels[end].seen->origin.label)
                json_object_set_new_nocheck(labels, kernels[end].seen->origin.label, json_true());
        bool by_label = json_object_size(labels) == end - first;
        for (size_t i = first + !by_label; end - first > 1 && i < end; i++)
            kernels[i].rival = by_label ? kernels[i].seen->origin.label : arena_printf(arena, "#%zu", i - first + 1);
        numbered += by_label ? 0 : end - first - 1;
        json_decref(labels);
    }
    return numbered;
}

static const char *join_lines(Arena *arena, const char *first, const char *second)
{
    return first && second ? arena_printf(arena, "%s\n%s", first, second) : first ? first : second;
}

static json_t *result_of(Arena *arena, const Kernel *kernel)
{
    const Sighting *seen = kernel->seen;
    json_t *result =
        json_pack("{ssssss}", "backend", "vendor", "status", status_name(STATUS_COMPILED), "resources_from", "ptxas");
    Text name = {0};

    text_printf(&name, "%s%s%s", kernel->source, *kernel->source ? ":" : "", kernel->name);
    json_set_text(result, "case", name.data);
    text_free(&name);
    json_set_text(result, "entry", kernel->name);
    json_set_text(result, "arch", seen->arch);
    json_set_text(result, "symbol", seen->symbol);
    json_set_text(result, "source", *kernel->source ? kernel->source : NULL);
    json_set_text(result, "rival", kernel->rival);
    json_set_text(result, "toolchain_version", seen->version);
    const char *first = seen->doubt ? seen->doubt : seen->stage == STAGE_UNLINKED ? UNLINKED_WARNING : NULL;
    json_set_text(result, "warning", join_lines(arena, first, seen->warning));
    if (seen->has_notes)
        json_object_set_new(result, "ptxas_notes", json_strings(seen->losses));
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        if (seen->figures[i] <= UINT32_MAX)
            json_set_int(result, figure_names[i], (int64_t)seen->figures[i]);
    return result;
}

/* It stands for whatever kernels the step would have built. */
static json_t *result_of_failure(const BuildFailure *failure, const char *arch)
{
    const char *source = failure->origin.path ? origin_tail(failure->origin.path, failure->origin.depth) : NULL;

    log_warning("the build failed: %s", failure->message);
    return json_pack("{sssssosssososo}", "backend", "vendor", "status", status_name(STATUS_COMPILE_ERROR), "case",
                     json_text(source ? source : "the build"), "entry", EVERY_KERNEL, "arch", json_text(arch), "source",
                     json_text(source), "message", json_text(failure->message));
}

/* Each line of its warning is a sentence of its own. */
static void warn_of_kernel(const Kernel *kernel)
{
    for (const char *line = kernel->seen->warning, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        log_warning("%.200s for %s: %.*s", kernel->name, kernel->seen->arch, (int)(end - line), line);
    }
}

static void warn_of_kernels(const Kernel *kernels, size_t count)
{
    size_t warned = 0;

    for (const Kernel *kernel = kernels; kernel < kernels + count; kernel++)
        if (kernel->seen->warning && warned++ < MOST_WARNINGS)
            warn_of_kernel(kernel);
    if (warned > MOST_WARNINGS)
        log_warning("%zu more results have a warning; `kfarm export` has them", warned - MOST_WARNINGS);
}

void kernels_report(const Sightings *sightings, json_t *results)
{
    Arena *arena = sightings->arena;
    size_t count, unlinked = 0;
    Sighting *merged = merge_sightings(sightings, &count);
    Kernel *kernels = ARENA_ARRAY(arena, Kernel, count);

    for (size_t i = 0; i < count; i++) {
        Sighting *seen = &merged[i];
        const char *signature = entry_signature(arena, seen->symbol);
        if (!seen->origin.path)
            seen->origin = (Origin){entry_file(arena, seen->symbol), 1, seen->origin.label};
        kernels[i] = (Kernel){.seen = seen, .signature = signature, .name = entry_without_parameters(arena, signature)};
        seen->warning = join_lines(arena, isnan(seen->figures[FIGURE_STACK]) ? seen->stack_doubt : NULL, seen->warning);
        seen->warning = join_lines(arena, seen->spill_doubt, seen->warning);
        unlinked += seen->stage == STAGE_UNLINKED;
    }
    name_sources(kernels, count);
    qsort(kernels, count, sizeof *kernels, by_identity);
    name_overloads(kernels, count);
    size_t numbered = name_rivals(arena, kernels, count);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(results, result_of(arena, &kernels[i]));
    warn_of_kernels(kernels, count);
    VEC_FOR_EACH (failure, sightings->failures)
        json_array_append_new(results, result_of_failure(failure, count ? kernels->seen->arch : "unknown"));
    if (numbered)
        log_warning(
            "%zu results repeat another's source, name and architecture, and are told apart only by their order, "
            "as #2 and so on; import one build at a time, and its folder if you have it",
            numbered);
    if (unlinked)
        log_warning("%zu results are from before the device link, which may raise their figures; import the linked "
                    "program too, or build with `-Xnvlink -v`",
                    unlinked);
    free(merged);
}
