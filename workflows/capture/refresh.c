/* Only the lines that speak of the code are replaced, so what the user added to the suite stays. */
#include "workflows/capture/refresh.h"

#include "common/base/yaml.h"
#include "compiler/toolchain/entry.h"
#include "workflows/capture/built.h"
#include "workflows/capture/case_text.h"

#include <float.h>

enum { MOST_SM = 1000 };
static const char *const code_keys[] = {"source", "entry", "flags", "captured"};

static bool is_captured(const Yaml *node)
{
    return yaml_get(node, "captured") && yaml_get(node, "entry") && yaml_get(node, "source");
}

bool refresh_finds_built(Answers *answers, const char *program, const char *path, const char *old, SeenKernels *seen)
{
    Arena *arena = answers->arena;
    Error unused;
    const Yaml *root = yaml_parse(arena, path, old, strlen(old), &unused),
               *cases = root ? yaml_get(root, "cases") : NULL;
    Strings signatures = {0};
    double shared_sm = 0;

    for (size_t i = 0; cases && i < cases->items.count; i++) {
        const Yaml *node = cases->items.items[i];
        double sm = 0;
        if (!is_captured(node))
            continue;
        if (!yaml_get_number(yaml_get(node, "captured"), "sm", 1, MOST_SM, &sm, &unused) ||
            (shared_sm && sm != shared_sm))
            return false;
        shared_sm = sm;
        const char *signature = entry_signature(arena, yaml_get(node, "entry")->text);
        if (!strings_have(signatures, signature))
            VEC_PUSH(arena, signatures, signature);
    }
    /* A bare name is looked for along the PATH, and not here. */
    return shared_sm && strchr(program, '/') &&
           built_find_kernels(answers, program, signatures, (unsigned)shared_sm, seen);
}

/* A symbol may change from one build to the next, but its signature does not. */
static const SeenKernel *find_kernel(Arena *arena, SeenKernels seen, const Yaml *entry, Error *err)
{
    const char *signature = entry_signature(arena, entry->text);
    const SeenKernel *found = NULL;

    VEC_FOR_EACH (kernel, seen) {
        if (!text_equal(entry_signature(arena, kernel->symbol), signature))
            continue;
        if (found) {
            yaml_error(err, entry, "the program launches several kernels called %s; capture it anew", signature);
            return NULL;
        }
        found = kernel;
    }
    if (!found)
        yaml_error(err, entry, "the program no longer launches %s; remove the case, or capture anew", signature);
    return found;
}

static bool new_code(const Answers *answers, SeenKernels seen, const Yaml *node, const char *data, const char **text,
                     Error *err)
{
    const Yaml *entry = yaml_get(node, "entry"), *captured = yaml_get(node, "captured");
    CaseDraft draft = {.kernel = find_kernel(answers->arena, seen, entry, err)};
    const Examined *examined = draft.kernel ? answers_find(answers, draft.kernel->id) : NULL;
    double launches = 0, gpu_us = 0;

    if (!draft.kernel)
        return false;
    if (!examined || examined->refusal)
        return yaml_error(err, entry, "the new %s cannot be captured: %s", draft.kernel->name,
                          examined ? examined->refusal : reason_text(REASON_UNKNOWN_CODE));
    draft.code = &examined->code;
    if (!yaml_get_number(captured, "launches", 0, 1e18, &launches, err) ||
        !yaml_get_number(captured, "gpu_us", 0, DBL_MAX, &gpu_us, err) ||
        !case_write_source(answers->arena, data, &draft, err))
        return false;
    *text = case_code_text(answers->arena, &draft, (uint64_t)launches, gpu_us);
    return true;
}

static bool replace_code(const Yaml *node, const char *text, Strings lines, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(code_keys); i++) {
        size_t at = yaml_find(node, code_keys[i]);
        if (at == node->keys.count)
            continue;
        unsigned line = node->keys.items[at]->line;
        const char *old = line - 1 < lines.count ? lines.items[line - 1] : NULL;
        if (!old || !text_starts_with(old, "    ") || !text_starts_with(old + strlen("    "), code_keys[i]) ||
            node->items.items[at]->line != line)
            return yaml_error(err, node->keys.items[at], "put '%s' on one line of its own, as the capture wrote it",
                              code_keys[i]);
        lines.items[line - 1] = i ? "" : text;
    }
    return true;
}

bool refresh_suite(const Answers *answers, SeenKernels seen, const char *path, const char *old, const char *data,
                   Text *suite, Error *err)
{
    Arena *arena = answers->arena;
    const Yaml *root = yaml_parse(arena, path, old, strlen(old), err);
    const Yaml *cases = root ? yaml_get(root, "cases") : NULL;
    Strings lines = {0};

    for (size_t length; *old; old += length) {
        length = strcspn(old, "\n");
        length += old[length] != 0;
        VEC_PUSH(arena, lines, arena_copy(arena, old, length));
    }
    for (size_t i = 0; cases && i < cases->items.count; i++) {
        const Yaml *node = cases->items.items[i];
        const char *text = NULL;
        if (is_captured(node) &&
            (!new_code(answers, seen, node, data, &text, err) || !replace_code(node, text, lines, err)))
            return false;
    }
    text_add(suite, strings_join(arena, lines, ""));
    if (root && !yaml_parse(arena, path, text_string(suite), suite->length, err))
        return error_input(err, "%s has been reformatted, so its code cannot be replaced; capture anew", path);
    return root != NULL;
}
