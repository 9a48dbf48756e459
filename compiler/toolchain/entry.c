#include "compiler/toolchain/entry.h"

#include "common/base/json.h"
#include "common/base/suggest.h"

#include <string.h>

Strings entry_names(Arena *arena, Strings symbols)
{
    json_t *counts = json_object();
    Strings names = {0};

    VEC_FOR_EACH (symbol, symbols) {
        const char *signature = entry_signature(arena, *symbol), *plain = entry_without_parameters(arena, signature);
        json_set_int(counts, plain, json_get_int(counts, plain) + 1);
        if (!text_equal(plain, signature))
            json_set_int(counts, signature, json_get_int(counts, signature) + 1);
    }
    VEC_FOR_EACH (symbol, symbols) {
        const char *signature = entry_signature(arena, *symbol), *plain = entry_without_parameters(arena, signature);
        VEC_PUSH(arena, names,
                 json_get_int(counts, plain) == 1       ? plain
                 : json_get_int(counts, signature) == 1 ? signature
                                                        : *symbol);
    }
    json_decref(counts);
    return names;
}

static bool same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* As results have it, for a kernel that is overloaded or is not. */
static bool has_short_name(Arena *arena, const char *symbol, const char *name)
{
    const char *signature = entry_is_shortened(name) ? entry_signature(arena, symbol) : NULL;

    return signature && (text_equal(name, entry_shorten(arena, signature)) ||
                         text_equal(name, entry_shorten(arena, entry_without_parameters(arena, signature))));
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
        const char *whole = entry_demangle(arena, symbols.items[i]),
                   *plain = entry_source_name(arena, symbols.items[i]);
        VEC_PUSH(arena, known, entry_shorten(arena, plain));
        if (same_name(name, whole) || same_name(name, plain) || has_short_name(arena, symbols.items[i], name)) {
            VEC_PUSH(arena, matches, whole);
            *chosen = i;
        }
    }
    if (matches.count > 1)
        return error_input(err, "%s has %zu %ss named '%s'; write one of these in full: %s", file, matches.count, what,
                           name, strings_join(arena, matches, "; "));
    return matches.count || error_input(err, "%s has no %s '%s'%s", file, what, name, suggest(name, known).text);
}

const char *entry_choose(Arena *arena, Strings symbols, const char *name)
{
    size_t chosen = 0;

    return symbols.items && choose(arena, symbols, name, "kernel", "", &chosen, &(Error){0}) ? symbols.items[chosen]
                                                                                             : NULL;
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
