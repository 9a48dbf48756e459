#include "workflows/runs/targets_ptx.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/words.h"
#include "common/data/occupancy.h"
#include "compiler/ptx/lexer.h"
#include "plan/suite/flags.h"

#include <string.h>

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

static bool names_special_instruction(const char *path, unsigned sm)
{
    static const struct {
        const char *word;
        unsigned first_sm, last_sm;
    } words[] = {{"wgmma.", 90, 90},
                 {"setmaxnreg", 90, UINT32_MAX},
                 {"tensormap.replace", 90, UINT32_MAX},
                 {"tensormap_replace", 90, UINT32_MAX},
                 {"SM90_", 90, 90},
                 {"arch::Sm90", 90, 90},
                 {"tcgen05", 100, 119},
                 {".block_scale", 100, UINT32_MAX}};
    Text text = {0};
    Error unused;
    bool found = false;

    if (file_read(path, MAX_PTX_BYTES, &text, &unused))
        for (size_t i = 0; i < COUNT_OF(words); i++)
            found |= sm >= words[i].first_sm && sm <= words[i].last_sm && strstr(text_string(&text), words[i].word);
    text_free(&text);
    return found;
}

static HeaderSearch header_search(Arena *arena, const Case *c)
{
    Strings words = {0};
    Error unused;

    VEC_FOR_EACH (axis, c->axes)
        for (size_t i = 0; axis->kind == AXIS_FLAGS && i < axis->choices.count; i++)
            words_split(arena, axis->choices.items[i].text, &words, &unused);
    VEC_FOR_EACH (folder, c->include_dirs)
        VEC_PUSH(arena, words, arena_printf(arena, "-I%s", **folder ? *folder : "."));
    return flags_find_headers(arena, c->suite, &words);
}

/* Looks at the source and at the headers that travel with it. `answers` remembers each file by its hash. */
static bool source_needs_form(Arena *arena, const Plan *plan, const Case *c, unsigned sm, json_t *answers)
{
    HeaderSearch search = header_search(arena, c);
    Inputs *inputs = plan->inputs;
    SourceFiles files = {0};
    Error unused;

    if (!c->kernel.source || !inputs_source(inputs, c->suite, c->kernel.source, &search, &files, &unused) ||
        text_ends_with(files.items[0].path, ".ptx"))
        return false;
    VEC_FOR_EACH (file, files) {
        if (!json_object_get(answers, file->hash))
            json_set_bool(answers, file->hash,
                          names_special_instruction(json_get_string(inputs_paths(inputs), file->hash), sm));
        if (json_get_bool(answers, file->hash))
            return true;
    }
    return false;
}

/* Whether some case runs on `form`, the "a" target of `usual`, and not on `usual` itself. */
static bool some_case_needs(Arena *arena, const Plan *plan, const char *usual, const char *form)
{
    json_t *answers = json_object();
    bool needs = false;

    VEC_FOR_EACH (suite, plan->suites) {
        VEC_FOR_EACH (c, (*suite)->cases) {
            Rivals rivals = case_rivals(c);
            VEC_FOR_EACH (rival, rivals)
                needs = needs || (!rival->is_left_out && archs_include(rival->archs, form) &&
                                  (!archs_include(rival->archs, usual) ||
                                   source_needs_form(arena, plan, rival, arch_number(usual), answers)));
        }
    }
    json_decref(answers);
    return needs;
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
    const char *special = arena_printf(arena, "sm_%ua", arch_number(usual));
    return form ?: shared ?: some_case_needs(arena, plan, usual, special) ? special : NULL;
}
