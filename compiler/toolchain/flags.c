#include "compiler/toolchain/flags.h"

#include "common/base/suggest.h"
#include "common/base/text.h"

#include <string.h>

enum {
    VALUE = 1,  /* it takes one */
    JOINED = 2, /* which may follow the short name at once: -O3 */
    FRONT = 4,
    PTXAS = 8,
    LIST = 16, /* its value is a list of ptxas's own flags */
};

typedef struct {
    const char *name, *short_name;
    unsigned traits;
} Flag;

/* Those for neither stage are accepted because they change nothing in device code. */
static const Flag nvcc_flags[] = {
    {"--define-macro", "-D", VALUE | JOINED | FRONT},
    {"--undefine-macro", "-U", VALUE | JOINED | FRONT},
    {"--include-path", "-I", VALUE | JOINED | FRONT},
    {"--pre-include", "-include", VALUE | FRONT},
    {"--std", "-std", VALUE | FRONT},
    {"--use_fast_math", "-use_fast_math", FRONT},
    {"--ftz", "-ftz", VALUE | FRONT},
    {"--prec-div", "-prec-div", VALUE | FRONT},
    {"--prec-sqrt", "-prec-sqrt", VALUE | FRONT},
    {"--fmad", "-fmad", VALUE | FRONT | PTXAS},
    {"--maxrregcount", "-maxrregcount", VALUE | FRONT | PTXAS},
    {"--restrict", "-restrict", FRONT},
    {"--device-debug", "-G", FRONT | PTXAS},
    {"--dopt", "-dopt", VALUE | FRONT},
    {"--Ofast-compile", "-Ofc", VALUE | FRONT | PTXAS},
    {"--extra-device-vectorization", "-extra-device-vectorization", FRONT},
    {"--jump-table-density", "-jtd", VALUE | FRONT},
    {"--device-int128", "-device-int128", FRONT},
    {"--device-as-default-execution-space", "-default-device", FRONT},
    {"--device-stack-protector", "-device-stack-protector", VALUE | FRONT | PTXAS},
    {"--disable-warnings", "-w", FRONT | PTXAS},
    {"--diag-suppress", "-diag-suppress", VALUE | FRONT},
    {"--diag-warn", "-diag-warn", VALUE | FRONT},
    {"--diag-error", "-diag-error", VALUE | FRONT},
    {"--ptxas-options", "-Xptxas", VALUE | LIST},
    {"--generate-line-info", "-lineinfo", 0},
    {"--resource-usage", "-res-usage", 0},
    {"--optimize", "-O", VALUE | JOINED},
    {"--debug", "-g", 0},
    {"--m64", "-m64", 0},
    {"--expt-relaxed-constexpr", "-expt-relaxed-constexpr", 0},
    {"--expt-extended-lambda", "-expt-extended-lambda", 0},
    {"--extended-lambda", "-extended-lambda", 0},
    {"--Wno-deprecated-gpu-targets", "-Wno-deprecated-gpu-targets", 0},
    {0},
};

static const Flag ptxas_flags[] = {
    {"--opt-level", "-O", VALUE | JOINED | PTXAS},
    {"--maxrregcount", "-maxrregcount", VALUE | PTXAS},
    {"--device-function-maxrregcount", "-func-maxrregcount", VALUE | PTXAS},
    {"--register-usage-level", "-regUsageLevel", VALUE | PTXAS},
    {"--minnctapersm", "-minnctapersm", VALUE | PTXAS},
    {"--maxntid", "-maxntid", VALUE | PTXAS},
    {"--override-directive-values", "-override-directive-values", PTXAS},
    {"--def-load-cache", "-dlcm", VALUE | PTXAS},
    {"--def-store-cache", "-dscm", VALUE | PTXAS},
    {"--force-load-cache", "-flcm", VALUE | PTXAS},
    {"--force-store-cache", "-fscm", VALUE | PTXAS},
    {"--fmad", "-fmad", VALUE | PTXAS},
    {"--allow-expensive-optimizations", "-allow-expensive-optimizations", VALUE | PTXAS},
    {"--Ofast-compile", "-Ofc", VALUE | PTXAS},
    {"--optimize-float-atomics", "-opt-fp-atomics", PTXAS},
    {"--disable-optimizer-constants", "-disable-optimizer-consts", PTXAS},
    {"--dont-merge-basicblocks", "-no-bb-merge", PTXAS},
    {"--return-at-end", "-ret-end", PTXAS},
    {"--device-debug", "-g", PTXAS},
    {"--disable-warnings", "-w", PTXAS},
    {"--warning-as-error", "-Werror", PTXAS},
    {"--warn-on-spills", "-warn-spills", PTXAS},
    {"--warn-on-local-memory-usage", "-warn-lmem-usage", PTXAS},
    {"--warn-on-double-precision-use", "-warn-double-usage", PTXAS},
    {"--generate-line-info", "-lineinfo", PTXAS},
    {"--verbose", "-v", 0},
    {0},
};

typedef struct {
    Arena *arena;
    Strings also_allowed, for_ptxas;
    StageFlags *flags;
    Error *err;
} Router;

static const Flag *find(const Flag *table, const char *word, const char **value)
{
    size_t length = strcspn(word, "=");

    *value = word[length] ? word + length + 1 : NULL;
    for (const Flag *flag = table; flag->name; flag++)
        if ((strlen(flag->name) == length && text_starts_with(word, flag->name)) ||
            (strlen(flag->short_name) == length && text_starts_with(word, flag->short_name)))
            return flag;
    for (const Flag *flag = table; flag->name; flag++) {
        if ((flag->traits & JOINED) && text_starts_with(word, flag->short_name)) {
            *value = word + strlen(flag->short_name);
            return flag;
        }
    }
    return NULL;
}

static bool route_unknown(Router *router, const Flag *table, const char *word)
{
    const char *name = arena_copy(router->arena, word, strcspn(word, "="));
    Strings known = {0};

    if (strings_have(router->also_allowed, name)) {
        Strings *stage = table == ptxas_flags ? &router->flags->ptxas : &router->flags->front;
        VEC_PUSH(router->arena, *stage, word);
        return true;
    }
    if (strstr(name, "-arch") || strstr(name, "-gencode") || strstr(name, "-gpu-"))
        return error_input(router->err, "the flag %s is not allowed; choose the architecture with --arch", name);
    for (const Flag *flag = table; flag->name; flag++)
        VEC_PUSH(router->arena, known, flag->name);
    Suggestion near = suggest(name, known);
    return error_input(
        router->err, "the %sflag '%s' is not on the allow-list%s", table == ptxas_flags ? "ptxas " : "", name,
        text_starts_with(near.text, "; did") ? near.text
                                             : "; remove it, or have the agent's operator add it under allow_flags");
}

static void route_known(Router *router, const Flag *flag, const char *value)
{
    Arena *arena = router->arena;
    const char *word = value ? arena_printf(arena, "%s=%s", flag->name, value) : flag->name;

    if (flag->traits & FRONT)
        VEC_PUSH(arena, router->flags->front, word);
    if (flag->traits & PTXAS)
        VEC_PUSH(arena, router->flags->ptxas, word);
    for (char *rest = flag->traits & LIST && value ? arena_strdup(arena, value) : NULL, *part;
         (part = strsep(&rest, ", "));)
        if (*part)
            VEC_PUSH(arena, router->for_ptxas, part);
}

static bool route(Router *router, const Flag *table, Strings words)
{
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i], *value;
        const Flag *flag = find(table, word, &value);
        if (!flag) {
            if (!route_unknown(router, table, word))
                return false;
            continue;
        }
        if ((flag->traits & VALUE) && !value && i + 1 < words.count)
            value = words.items[++i];
        if ((flag->traits & VALUE) ? !value || !*value : value != NULL)
            return error_input(router->err, "the flag '%s' %s", word,
                               flag->traits & VALUE ? "needs a value" : "takes no value");
        route_known(router, flag, value);
    }
    return true;
}

/* As with nvcc, the last of a repeated setting counts. The tools themselves warn or refuse. */
static void keep_last(Strings *words)
{
    static const char *const repeatable[] = {
        "--define-macro=", "--undefine-macro=", "--include-path=", "--pre-include=", "--diag-"};
    size_t kept = 0;

    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        bool replaced = false;
        for (size_t later = i + 1; later < words->count; later++)
            replaced |= strncmp(word, words->items[later], strcspn(word, "=") + 1) == 0;
        for (size_t r = 0; r < COUNT_OF(repeatable); r++)
            replaced &= !text_starts_with(word, repeatable[r]);
        if (!replaced)
            words->items[kept++] = word;
    }
    words->count = kept;
}

bool flags_route(Arena *arena, Strings words, Strings also_allowed, StageFlags *flags, Error *err)
{
    Router router = {.arena = arena, .also_allowed = also_allowed, .flags = flags, .err = err};

    *flags = (StageFlags){0};
    if (!route(&router, nvcc_flags, words) || !route(&router, ptxas_flags, router.for_ptxas))
        return false;
    keep_last(&flags->front);
    keep_last(&flags->ptxas);
    VEC_FOR_EACH (word, flags->ptxas)
        if (text_starts_with(*word, "--maxrregcount="))
            flags->max_registers = (unsigned)strtoul(strchr(*word, '=') + 1, NULL, 10);
    flags->contract = !strings_have(flags->ptxas, "--fmad=false") && !strings_have(flags->ptxas, "--opt-level=0") &&
                      !strings_have(flags->ptxas, "--device-debug") &&
                      !strings_have(flags->ptxas, "--Ofast-compile=max");
    return true;
}
