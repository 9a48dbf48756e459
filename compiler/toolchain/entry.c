#include "compiler/toolchain/entry.h"

#include "common/base/json.h"
#include "common/base/suggest.h"

#include <ctype.h>
#include <string.h>

/* With separable compilation, a static kernel is STATIC_PREFIX, a length, the file's id and its own symbol. */
#define STATIC_PREFIX "__nv_static_"
enum { MODULE_HASH_DIGITS = 8, LIBRARY_VERSION_DIGITS = 6 };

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

/* nvcc names a file "_HASH_LENGTH_NAME". Gives the start of NAME, or NULL. */
static const char *module_name(const char *id, size_t *length)
{
    char *end;

    if (*id != '_' || strspn(id + 1, "0123456789abcdef") != MODULE_HASH_DIGITS || id[MODULE_HASH_DIGITS + 1] != '_')
        return NULL;
    *length = strtoul(id + MODULE_HASH_DIGITS + 2, &end, 10);
    return *end == '_' && *length && strlen(end + 1) >= *length ? end + 1 : NULL;
}

/* The namespaces whose names hold a checkout's path, or a library's version and the architectures of the build. */
static size_t unstable_prefix(const char *name)
{
    static const char *const of_files[] = {"_GLOBAL__N_", "_INTERNAL"}, *const of_libraries[] = {"_V_", "CUB_",
                                                                                                 "THRUST_"};

    for (size_t i = 0; i < COUNT_OF(of_files); i++)
        if (text_starts_with(name, of_files[i]) && name[strlen(of_files[i])] == '_')
            return strlen(of_files[i]);
    for (size_t i = 0; i < COUNT_OF(of_libraries); i++)
        if (text_starts_with(name, of_libraries[i]) &&
            strspn(name + strlen(of_libraries[i]), "0123456789") == LIBRARY_VERSION_DIGITS)
            return strlen(of_libraries[i]);
    return 0;
}

/* The name before it may end in a digit, so a third digit counts only where two are too few for the file's name. */
static size_t length_digits(const char *symbol, const char *name, size_t prefix)
{
    size_t length = 0;
    const char *file = module_name(name + prefix, &length);

    if (name - symbol < 3 || !isdigit((unsigned char)name[-1]) || !isdigit((unsigned char)name[-2]))
        return 0;
    size_t least = file ? (size_t)(file - name) + length : prefix;
    return isdigit((unsigned char)name[-3]) && strtoul(name - 2, NULL, 10) < least ? 3 : 2;
}

/* Each unstable namespace becomes the anonymous one, which keeps the symbol's back-references whole. It is done before
 * demangling, which refuses the longest symbols. */
static const char *stable_symbol(Arena *arena, const char *symbol)
{
    Text stable = {0};
    char *rest;

    if (text_starts_with(symbol, STATIC_PREFIX)) {
        size_t length = strtoul(symbol + strlen(STATIC_PREFIX), &rest, 10);
        symbol = length < strlen(rest) && length + 2 < strlen(rest) ? rest + length + 2 : symbol;
    }
    const char *copied = symbol;
    for (const char *at = symbol; text_starts_with(symbol, "_Z") && *at; at++) {
        size_t prefix = at > copied && isdigit((unsigned char)at[-1]) ? unstable_prefix(at) : 0;
        size_t digits = prefix ? length_digits(symbol, at, prefix) : 0;
        size_t length = digits ? strtoul(at - digits, NULL, 10) : 0;
        if (!length || at - digits < copied || length > strlen(at))
            continue;
        text_add_bytes(&stable, copied, (size_t)(at - digits - copied));
        text_add(&stable, "12_GLOBAL__N_1");
        copied = at + length;
        at = copied - 1;
    }
    text_add(&stable, copied);
    return text_finish(&stable, arena);
}

const char *entry_signature(Arena *arena, const char *symbol)
{
    char *name = demangle(arena, stable_symbol(arena, symbol));

    /* libcu++ numbers its ABI in a namespace. */
    for (char *at = name; (at = strstr(at, "::__")); at++) {
        const char *end = at + strlen("::__") + strspn(at + strlen("::__"), "0123456789");
        if (end > at + strlen("::__") && text_starts_with(end, "::"))
            memmove(at, end, strlen(end) + 1);
    }
    return name;
}

const char *entry_file(Arena *arena, const char *symbol)
{
    const char *at = NULL, *anonymous = strstr(symbol, "_GLOBAL__N__");
    size_t length = 0;

    if (text_starts_with(symbol, STATIC_PREFIX) && (at = strstr(symbol + strlen(STATIC_PREFIX), "__")))
        at = module_name(at + 1, &length);
    else if (anonymous)
        at = module_name(anonymous + strlen("_GLOBAL__N_"), &length);
    char *file = at ? arena_copy(arena, at, length) : NULL, *dot = file ? strrchr(file, '_') : NULL;
    if (dot)
        *dot = '.';
    return file;
}

const char *entry_source_name(Arena *arena, const char *symbol)
{
    return entry_without_parameters(arena, demangle(arena, symbol));
}

const char *entry_without_parameters(Arena *arena, const char *name)
{
    int depth = 0;

    for (size_t i = strlen(name); i-- > 0 && (depth || name[i] == ')');) {
        depth += (name[i] == ')') - (name[i] == '(');
        if (!depth)
            return arena_copy(arena, name, i);
    }
    return name;
}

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
