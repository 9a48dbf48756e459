#include "compiler/toolchain/entry.h"

#include "common/suggest.h"

#include <string.h>

/* From the C++ run-time library; its header is for C++ only. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

static void cut(char *text, const char *part)
{
    for (char *at; (at = strstr(text, part));)
        memmove(at, at + strlen(part), strlen(at + strlen(part)) + 1);
}

static char *demangle(Arena *arena, const char *symbol)
{
    int status;
    char *plain = text_starts_with(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, &status) : NULL;
    char *name = arena_strdup(arena, plain ? plain : symbol);

    free(plain);
    cut(name, "(anonymous namespace)::");
    name += text_starts_with(name, "void ") ? strlen("void ") : 0;
    /* nvcc's front end wraps what is static in a namespace of its own. */
    return text_starts_with(name, "_INTERNAL_") && strstr(name, "::") ? strstr(name, "::") + 2 : name;
}

const char *entry_source_name(Arena *arena, const char *symbol)
{
    char *name = demangle(arena, symbol);
    int depth = 0;

    for (size_t i = strlen(name); i-- > 0 && (depth || name[i] == ')');) {
        depth += (name[i] == ')') - (name[i] == '(');
        if (!depth)
            return arena_copy(arena, name, i);
    }
    return name;
}

static bool same_name(Arena *arena, const char *a, const char *b)
{
    char *first = arena_strdup(arena, a), *second = arena_strdup(arena, b);

    cut(first, " ");
    cut(second, " ");
    return strcmp(first, second) == 0;
}

/* The position in `symbols` of the one that `name` means. */
static bool choose(Arena *arena, Strings symbols, const char *name, const char *what, const char *file, size_t *chosen,
                   Error *err)
{
    Strings known = {0}, matches = {0};

    for (size_t i = 0; i < symbols.count; i++) {
        if (strcmp(symbols.items[i], name) == 0) {
            *chosen = i;
            return true;
        }
    }
    for (size_t i = 0; i < symbols.count; i++) {
        const char *whole = demangle(arena, symbols.items[i]), *plain = entry_source_name(arena, symbols.items[i]);
        VEC_PUSH(arena, known, plain);
        if (same_name(arena, name, whole) || same_name(arena, name, plain)) {
            VEC_PUSH(arena, matches, whole);
            *chosen = i;
        }
    }
    if (matches.count > 1)
        return error_input(err, "%s has %zu %ss named '%s'; write one of these in full: %s", file, matches.count, what,
                           name, strings_join(arena, matches, "; "));
    return matches.count || error_input(err, "%s has no %s '%s'%s", file, what, name, suggest(name, known).text);
}

const PtxFunction *entry_find(Arena *arena, const PtxModule *module, const char *name, Error *err)
{
    Strings symbols = {0};
    size_t chosen = 0;

    VEC_FOR_EACH (function, module->functions)
        if ((*function)->is_entry && (*function)->has_body)
            VEC_PUSH(arena, symbols, (*function)->name);
    if (!symbols.items) {
        error_input(err, "%s has no __global__ function; for a template, give its arguments: entry: \"%s<float>\"",
                    module->path, name);
        return NULL;
    }
    return choose(arena, symbols, name, "kernel", module->path, &chosen, err)
               ? ptx_find_function(module, symbols.items[chosen])
               : NULL;
}

const PtxVariable *entry_find_variable(Arena *arena, const PtxModule *module, const char *name, Error *err)
{
    Strings symbols = {0};
    size_t chosen = 0;

    VEC_FOR_EACH (variable, module->variables)
        if ((*variable)->space == SPACE_GLOBAL || (*variable)->space == SPACE_CONST)
            VEC_PUSH(arena, symbols, (*variable)->name);
    return choose(arena, symbols, name, "__device__ or __constant__ variable", module->path, &chosen, err) &&
                   symbols.items
               ? ptx_find_variable(module, symbols.items[chosen])
               : NULL;
}
