#include "workflows/runs/targets_ptx.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/data/occupancy.h"
#include "compiler/ptx/lexer.h"

enum { MAX_PTX_BYTES = 256 << 20, LEADING_TOKENS = 8 };

/* A module opens with .version and .target. What is wrong with a file is for its compile to say. */
static const char *read_target(Arena *arena, const char *path)
{
    Arena *scratch = arena_new();
    const char *target = NULL;
    Text text = {0};
    Lexer lexer;
    Error unused;

    if (file_read(path, MAX_PTX_BYTES, &text, &unused)) {
        lexer_start(&lexer, scratch, path, text_string(&text), &unused);
        for (int i = 0; i < LEADING_TOKENS && !target && !lexer.failed; i++, lexer_next(&lexer))
            target = arch_number(lexer.text) ? arena_strdup(arena, lexer.text) : NULL;
    }
    text_free(&text);
    arena_free(scratch);
    return target;
}

/* `targets` remembers the files, since many cases may share one. */
static const char *target_of(Arena *arena, const Case *c, json_t *targets)
{
    const Yaml *source = c->kernel.source;

    if (!source || source->kind == YAML_MAP || !text_ends_with(source->text, ".ptx"))
        return NULL;
    const char *path = path_join(arena, c->suite->folder, source->text);
    if (!json_object_get(targets, path))
        json_set_text(targets, path, read_target(arena, path));
    return json_get_text(targets, path) ? arena_strdup(arena, json_get_text(targets, path)) : NULL;
}

static bool builds_for(const char *target, const char *arch)
{
    return !text_ends_with(target, "a") && !text_ends_with(target, "f") ? arch_number(target) <= arch_number(arch)
           : text_ends_with(target, "f")                                ? arch_runs_on(target, arch)
                                                                        : text_equal(target, arch);
}

const char *targets_arch_of_ptx(Arena *arena, const Plan *plan, const char *usual)
{
    json_t *targets = json_object();
    const char *form = NULL, *shared = NULL;
    size_t cases = 0;

    VEC_FOR_EACH (suite, plan->suites) {
        VEC_FOR_EACH (c, (*suite)->cases) {
            if (c->archs.count)
                continue;
            const char *target = target_of(arena, c, targets);
            target = target && !builds_for(target, usual) ? target : NULL;
            form = arch_number(target) == arch_number(usual) ? target : form;
            shared = !cases++ || text_equal(shared, target) ? target : NULL;
        }
    }
    json_decref(targets);
    return form ?: shared;
}
