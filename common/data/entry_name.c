#include "common/data/entry_name.h"

#include "common/base/hash.h"

#include <ctype.h>
#include <string.h>

#define ELLIPSIS "..."
enum { SHORT_HASH_DIGITS = 10, LONGEST_STEM = 80 };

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

char *entry_demangle(Arena *arena, const char *symbol)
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
    char *name = entry_demangle(arena, stable_symbol(arena, symbol));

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
    return entry_without_parameters(arena, entry_demangle(arena, symbol));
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

static bool is_mangled(const char *name)
{
    return text_starts_with(name, "_Z") || text_starts_with(name, STATIC_PREFIX);
}

/* "ns::kernel", from "_ZN2ns6kernelI...", which was too long to demangle. */
static const char *stem_of_symbol(Arena *arena, const char *symbol)
{
    Strings parts = {0};

    for (char *at = (char *)symbol + strspn(symbol, "_ZNL"); isdigit((unsigned char)*at); at += *at == 'L') {
        size_t length = strtoul(at, &at, 10);
        if (length > strlen(at))
            break;
        if (!text_starts_with(at, "_GLOBAL__N_"))
            VEC_PUSH(arena, parts, arena_copy(arena, at, length));
        at += length;
    }
    return strings_join(arena, parts, "::");
}

static const char *shorten_kernel(Arena *arena, const char *name)
{
    if (is_mangled(name))
        name = entry_without_parameters(arena, entry_signature(arena, name));
    if (strlen(name) <= LONGEST_PLAIN_ENTRY || !(is_mangled(name) || strchr(name, '<')))
        return name;

    const char *stem = is_mangled(name) ? stem_of_symbol(arena, name) : arena_copy(arena, name, strcspn(name, "<("));
    char *tight = arena_strdup(arena, name), *end = tight;
    for (const char *at = name; (*end = *at); at++)
        end += *at != ' ';
    return arena_printf(arena, "%s<" ELLIPSIS "%.*s>", strlen(stem) > LONGEST_STEM ? "kernel" : stem, SHORT_HASH_DIGITS,
                        hash_string(tight).hex);
}

/* Behind the last lone colon that comes before any template argument. */
static const char *skip_source(const char *name)
{
    const char *kernel = name;

    for (const char *at = name; *at && *at != '<'; at++)
        if (text_starts_with(at, "::"))
            at++;
        else if (*at == ':')
            kernel = at + 1;
    return kernel;
}

const char *entry_shorten(Arena *arena, const char *name)
{
    const char *kernel = skip_source(name), *shape = strchrnul(kernel, '@');

    if (shape - kernel <= LONGEST_PLAIN_ENTRY)
        return name;
    return arena_printf(arena, "%.*s%s%s", (int)(kernel - name), name,
                        shorten_kernel(arena, arena_copy(arena, kernel, (size_t)(shape - kernel))), shape);
}

bool entry_is_shortened(const char *name)
{
    const char *arguments = strstr(name, "<" ELLIPSIS);

    return arguments && strlen(arguments) == strlen("<" ELLIPSIS ">") + SHORT_HASH_DIGITS;
}

void entry_shorten_names(json_t *result)
{
    static const char *const keys[] = {"case", "entry"};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *name = json_get_string(result, keys[i]);

        if (strlen(name) > LONGEST_PLAIN_ENTRY) {
            Arena *arena = arena_new();

            json_set_text(result, keys[i], entry_shorten(arena, name));
            arena_free(arena);
        }
    }
}
