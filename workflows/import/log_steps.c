#include "workflows/import/log_steps.h"

#include "common/base/path.h"
#include "common/data/occupancy.h"
#include "workflows/import/origin.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

static bool is_among(const char *word, const char *const *words)
{
    for (; *words; words++)
        if (strcmp(word, *words) == 0)
            return true;
    return false;
}

#define IS_AMONG(word, ...) is_among(word, (const char *const[]){__VA_ARGS__, NULL})

/* Up to the end of the command. A backslash is part of a Windows path, unless a blank follows it. */
static Strings split_words(Arena *arena, const char *at)
{
    Strings words = {0};

    while (*(at += strspn(at, " "))) {
        Text word = {0};
        for (char quote = 0; *at && (quote || *at != ' '); at++) {
            if (quote ? *at == quote : *at == '"' || *at == '\'')
                quote = (char)(quote ? 0 : *at);
            else
                text_add_bytes(&word, at += !quote && at[0] == '\\' && at[1] == ' ', 1);
        }
        const char *text = text_finish(&word, arena);
        if (IS_AMONG(text, "&&", "||", "|", ";"))
            break;
        VEC_PUSH(arena, words, text);
    }
    return words;
}

/* What follows the compiler's name, or NULL. */
static const char *find_arguments(const char *line)
{
    static const char *const compilers[] = {"nvcc", "nvcc.exe", "nvcc_wrapper", "clang++"};

    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        for (const char *at = line; (at = strcasestr(at, compilers[i])); at++) {
            const char *rest = at + strlen(compilers[i]);
            rest += *rest == '"' || *rest == ']';
            if ((at == line || strchr(" /\\\">[", at[-1])) && *rest == ' ' && !text_starts_with(rest, " warning") &&
                !text_starts_with(rest, " fatal") && !text_starts_with(rest, " error"))
                return rest;
        }
    }
    return NULL;
}

static void add_archs(Arena *arena, const char *word, Step *step)
{
    for (const char *at = word; (at = strstr(at, "sm_")); at++) {
        const char *arch = arena_copy(arena, at, strlen("sm_") + strspn(at + strlen("sm_"), DIGITS "af"));
        if (arch_number(arch) && !strings_have(step->archs, arch))
            VEC_PUSH(arena, step->archs, arch);
    }
}

static bool is_source(const char *word, bool any_language)
{
    const char *ending = word[0] == '-' ? NULL : strrchr(word, '.');

    return ending &&
           (IS_AMONG(ending, ".cu", ".CU", ".ptx") || (any_language && IS_AMONG(ending, ".cpp", ".cc", ".cxx", ".c")));
}

/* "-rdc true" and "-rdc=true" alike give "true". */
static const char *value_of(Strings words, size_t index, const char *name, const char *long_name)
{
    const char *word = words.items[index];
    size_t length = strcspn(word, "=");

    if ((length != strlen(name) || strncmp(word, name, length) != 0) &&
        (length != strlen(long_name) || strncmp(word, long_name, length) != 0))
        return NULL;
    return word[length] ? word + length + 1 : index + 1 < words.count ? words.items[index + 1] : "";
}

static void read_command(Arena *arena, Strings words, const char *folder, Step *step)
{
    bool any_language = false, assembles = true, in_order = true;
    const char *output = NULL, *value;

    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if ((value = value_of(words, i, "-o", "--output-file")))
            output = value;
        else if ((value = value_of(words, i, "-x", "--x")))
            any_language = text_starts_with(value, "cu");
        else if ((value = value_of(words, i, "-Xptxas", "--ptxas-options")))
            step->is_verbose |= strstr(value, "-v") != NULL;
        else if (text_equal(value_of(words, i, "-rdc", "--relocatable-device-code"), "true") ||
                 IS_AMONG(word, "-dc", "--device-c"))
            step->stage = STAGE_UNLINKED;
        else if (IS_AMONG(word, "-c", "--compile", "-cubin", "-fatbin") && step->stage == STAGE_UNCERTAIN)
            step->stage = STAGE_WHOLE;
        assembles &= !IS_AMONG(word, "-M", "-MM", "-E", "-ptx", "--ptx", "--dryrun", "-dryrun");
        in_order &= !text_starts_with(word, "-t") && !text_starts_with(word, "--threads");
        if (word[0] == '-' || text_starts_with(word, "arch=") || text_starts_with(word, "sm_"))
            add_archs(arena, word, step);
    }
    for (size_t i = 0; assembles && i < words.count; i++)
        if (is_source(words.items[i], any_language) &&
            !(i && IS_AMONG(words.items[i - 1], "-o", "-MT", "-MF", "-include")))
            VEC_PUSH(arena, step->sources, origin_of_source(arena, folder, words.items[i]));
    step->is_command = true;
    step->is_verbose &= step->sources.count && step->archs.count;
    step->label = output ? path_name(origin_of_source(arena, NULL, output).path) : NULL;
    if (step->sources.count > 1 && !in_order)
        step->sources.count = 0;
    if (step->sources.count == 1 && output && origin_of_cmake_object(arena, output, step->sources.items))
        step->label = step->sources.items[0].label;
}

/* An announcement that names the source, or an object that is named after it. */
static bool read_announcement(Arena *arena, const char *line, const char *folder, Step *step)
{
    static const struct {
        const char *before, *after;
        bool buffered;
    } forms[] = {{"Building CUDA object ", "", false},
                 {"Building NVCC (Device) object ", "", false},
                 {"Compiling CUDA source file ", "...", false},
                 {"Compiling Cuda object ", ".o", false},
                 {"INFO: From Compiling ", ":", true}};

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const char *at = strstr(line, forms[i].before);
        if (!at)
            continue;
        at += strlen(forms[i].before);
        const char *path =
            arena_copy(arena, at, strlen(at) - (text_ends_with(at, forms[i].after) ? strlen(forms[i].after) : 0));
        Origin origin = origin_of_source(arena, folder, path);
        origin_of_cmake_object(arena, path, &origin);
        VEC_PUSH(arena, step->sources, origin);
        step->label = origin.label;
        step->is_buffered |= forms[i].buffered;
        return true;
    }
    const char *link = strstr(line, "Linking CUDA ");
    const char *end = link && strstr(link, "/cmake_device_link.") ? strstr(link, ".dir/") : NULL;
    if (end)
        step->linked_target = path_name(arena_copy(arena, link, (size_t)(end - link)));
    return end || strstr(line, "Linking CUDA device code");
}

/* [3/10] */
static bool has_ninja_count(const char *line)
{
    for (const char *at = line; (at = strchr(at, '[')); at++) {
        const char *slash = at + 1 + strspn(at + 1, DIGITS " ");
        if (slash > at + 1 && *slash == '/' && isdigit((unsigned char)slash[1]) &&
            text_starts_with(slash + 1 + strspn(slash + 1, DIGITS), "] "))
            return true;
    }
    return false;
}

const Step *log_step(Arena *arena, const char *line, const char *folder)
{
    Step step = {.stage = STAGE_UNCERTAIN, .is_buffered = has_ninja_count(line)};
    bool announced = read_announcement(arena, line, folder, &step);
    const char *arguments = announced ? NULL : find_arguments(line);

    if (arguments)
        read_command(arena, split_words(arena, arguments), folder, &step);
    return announced || step.is_buffered || step.sources.count || step.archs.count
               ? arena_copy(arena, &step, sizeof step)
               : NULL;
}
