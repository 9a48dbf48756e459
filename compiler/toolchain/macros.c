#include "compiler/toolchain/macros.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "compiler/toolchain/source_text.h"

#include <string.h>

#define DEFINE "--define-macro="
#define UNDEFINE "--undefine-macro="

static Strings names_behind(Arena *arena, Strings words, const char *prefix)
{
    Strings names = {0};

    VEC_FOR_EACH (word, words)
        if (text_starts_with(*word, prefix) && strcspn(*word + strlen(prefix), "=("))
            VEC_PUSH(arena, names, arena_copy(arena, *word + strlen(prefix), strcspn(*word + strlen(prefix), "=(")));
    return names;
}

static bool has_word(const char *text, const char *word)
{
    return source_find_word(text, text, word) != NULL;
}

static bool add_constant(Arena *arena, MacroPlan *plan, const char *name)
{
    if (strings_have(plan->constants, name))
        return false;
    VEC_PUSH(arena, plan->constants, name);
    return true;
}

MacroPlan macros_plan_for_nvcc(Arena *arena, Strings options, const char *text)
{
    Strings names = names_behind(arena, options, DEFINE);
    const char *code = source_code_only(arena, text);
    MacroPlan plan = {0};

    for (const char *at = code; (at = source_find_word(code, at, "pragma")); at += strcspn(at, "\n")) {
        const char *line = arena_copy(arena, at, strcspn(at, "\n")), *unroll = source_find_word(line, line, "unroll");
        VEC_FOR_EACH (name, names)
            if (unroll && has_word(unroll + strlen("unroll"), *name))
                add_constant(arena, &plan, *name);
    }
    return plan;
}

/* The variant's own files have relative paths. NVRTC's built-in header has no path at all. */
static bool is_in_foreign_header(const char *log)
{
    return *log == '/' || text_starts_with(log, "__nv");
}

bool macros_revise(Arena *arena, Strings options, const char *log, MacroPlan *plan)
{
    Strings names = names_behind(arena, options, DEFINE);
    bool is_revised = names.count && !plan->are_late && is_in_foreign_header(log);

    plan->are_late |= is_revised;
    /* A macro can only be undefined where it was not expanded. */
    VEC_FOR_EACH (name, names)
        if (strstr(log, arena_printf(arena, "identifier \"%s\" is undefined", *name)) && strstr(log, "unroll"))
            is_revised |= add_constant(arena, plan, *name);
    return is_revised;
}

/* Names such as _GLIBCXX_DEBUG and NDEBUG are meant for the headers, and stay ahead of them. */
static bool move_to_header(const char *option, Text *header)
{
    const char *macro = strchr(option, '=') ? strchr(option, '=') + 1 : "";
    size_t length = strcspn(macro, "=");

    if (*macro == '_' || text_starts_with(macro, "CUDA_") || has_word(macro, "NDEBUG"))
        return false;
    if (text_starts_with(option, DEFINE))
        text_printf(header, "#define %.*s %s\n\n", (int)length, macro, macro[length] ? macro + length + 1 : "1");
    else if (text_starts_with(option, UNDEFINE))
        text_printf(header, "#undef %s\n", macro);
    return text_starts_with(option, DEFINE) || text_starts_with(option, UNDEFINE);
}

bool macros_apply(Arena *arena, const MacroPlan *plan, FrontRequest *request, Error *err)
{
    const char *path = path_join(arena, request->scratch, "kfarm_macros.h");
    Strings options = {0};
    Text header = {0};

    if (!plan->are_late && !plan->constants.count)
        return true;
    VEC_PUSH(arena, options, arena_printf(arena, "--pre-include=%s", path));
    VEC_FOR_EACH (option, request->options)
        if (!plan->are_late || !move_to_header(*option, &header))
            VEC_PUSH(arena, options, *option);
    VEC_FOR_EACH (name, plan->constants)
        text_printf(&header,
                    "static constexpr auto kfarm_value_of_%1$s = %1$s;\n#pragma push_macro(\"%1$s\")\n#undef %1$s\n"
                    "static constexpr auto %1$s = kfarm_value_of_%1$s;\n#pragma pop_macro(\"%1$s\")\n",
                    *name);
    request->options = options;
    bool ok = file_write(path, text_string(&header), header.length, FILE_PLAIN, err);
    text_free(&header);
    return ok;
}

const char *macros_clash_advice(Arena *arena, Strings options, const char *log)
{
    Strings names = names_behind(arena, options, DEFINE), clashing = {0};
    const char *path = arena_copy(arena, log, strcspn(log, "(:"));
    const char *text = *log == '/' ? source_read(arena, path, MAX_SOURCE_BYTES, &(Error){0}) : NULL;
    const char *code = source_code_only(arena, text ? text : "");

    VEC_FOR_EACH (name, names)
        if (**name != '_' && !text_equal(*name, "NDEBUG") && has_word(code, *name))
            VEC_PUSH(arena, clashing, *name);
    return clashing.count ? arena_printf(arena,
                                         "The param %.200s becomes a macro, and clashes with a name in %.100s. Rename "
                                         "it; or, if the source does not read it, list it under vars.",
                                         strings_join(arena, clashing, " or "), path_name(path))
                          : NULL;
}

const char *macros_restate(Arena *arena, Strings options)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_=.+-";
    Text lines = {0};

    VEC_FOR_EACH (option, options)
        if (strstr(*option, "Werror") || strstr(*option, "warning-as-error") || strstr(*option, "diag-error"))
            return "";
    VEC_FOR_EACH (option, options)
        if (text_starts_with(*option, DEFINE) && !(*option)[strspn(*option, plain)])
            move_to_header(*option, &lines);
    return text_finish(&lines, arena);
}

const char *macros_redefinition_warning(Arena *arena, Strings flags, const char *log)
{
    /* As NVRTC, gcc and clang word it. */
    static const char *const forms[][2] = {
        {"redefinition of macro \"", "\""}, {"\"", "\" redefined"}, {"'", "' redefined"}, {"'", "' macro redefined"}};
    Strings names = strstr(log, "redefin") ? names_behind(arena, flags, "-D") : (Strings){0}, found = {0};

    VEC_FOR_EACH (name, names)
        for (size_t i = 0; i < COUNT_OF(forms); i++)
            if (strstr(log, arena_printf(arena, "%s%s%s", forms[i][0], *name, forms[i][1])) &&
                !strings_have(found, *name))
                VEC_PUSH(arena, found, *name);
    return found.count ? arena_printf(arena,
                                      "the source redefines %s, so the suite's value is not the one that is compiled; "
                                      "put that #define within #ifndef",
                                      strings_join(arena, found, ", "))
                       : NULL;
}
