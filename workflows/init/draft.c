#include "workflows/init/draft.h"

#include "common/base/json.h"
#include "workflows/init/arguments.h"

#include <string.h>

#define GUESS "  # guess"
enum { MOST_PROBLEM = 300 };

static void add_quoted(Text *out, const char *text)
{
    json_t *string = json_text(text);

    json_write(out, string);
    json_decref(string);
}

void draft_head(const Examined *examined, const char *source, Strings flags, Text *out)
{
    text_add(out,
             "# Written by `kfarm init`. Types and their order are the compiler's; each line marked \"guess\" is yours "
             "to check.\n"
             "# Variants are checked against the first one. For a real check, add `expect` or a `reference` kernel.\n");
    VEC_FOR_EACH (name, examined->left_out)
        text_printf(out, "# The template %s needs a case with its arguments, as in entry: \"%s<float, 4>\".\n", *name,
                    *name);
    text_add(out, "defaults:\n  source: ");
    add_quoted(out, source);
    text_add(out, "\n  tolerance: {rtol: 1e-4, atol: 1e-5}" GUESS "\n");
    text_add(out, flags.count ? "  flags:\n" : "");
    VEC_FOR_EACH (flag, flags) {
        text_add(out, "    - ");
        add_quoted(out, *flag);
        text_add(out, "\n");
    }
    text_add(out, examined->macros.count
                      ? "  params:  # the source uses these without defining them; a list of values is an axis\n"
                      : "");
    VEC_FOR_EACH (macro, examined->macros)
        text_printf(out, "    %s: %s" GUESS "\n", macro->name, macro->value);
    text_add(out, "cases:\n");
}

static void add_shape(Arena *arena, const Examined *examined, const ExaminedKernel *kernel, const Attempt *attempt,
                      const char *lead, Text *out)
{
    const unsigned extents[] = {attempt->block.x, attempt->block.y, attempt->block.z};
    size_t count = MAX(kernel->dimensions, extents[2] > 1 ? 3 : extents[1] > 1 ? 2 : 1);
    Strings block = {0}, grid = {0};

    for (size_t i = 0; i < MIN(count, COUNT_OF(extents)); i++) {
        const char *extent = attempt->by_macros && examined_macro(examined, attempt_block_macros[i])
                                 ? attempt_block_macros[i]
                                 : arena_printf(arena, "%u", extents[i]);
        VEC_PUSH(arena, block, extent);
        VEC_PUSH(arena, grid,
                 !kernel->reads_block_index[i] ? "1"
                 : text_equal(extent, "1")     ? "n"
                                               : arena_printf(arena, "\"cdiv(n, %s)\"", extent));
    }
    text_printf(out, "%sblock: [%s]%s\n", lead, strings_join(arena, block, ", "),
                kernel->required_block.x ? "" : GUESS);
    text_printf(out, "%sgrid: [%s]" GUESS "\n", lead, kernel->is_cooperative ? "4" : strings_join(arena, grid, ", "));
    if (kernel->is_cooperative)
        text_printf(out, "%scooperative: true\n", lead);
    if (kernel->has_dynamic_shared)
        text_printf(out, "%sshared_bytes: 32768" GUESS "\n", lead);
}

static const Declaration *add_list(const ArgumentGuess *guess, bool of_variables, const char *lead, Text *out)
{
    Declarations list = of_variables ? guess->kernel->variables : guess->kernel->parameters;
    const Declaration *unknown = NULL;

    if (list.count)
        text_printf(out, "%s%s:\n", lead, of_variables ? "globals" : "args");
    VEC_FOR_EACH (declared, list) {
        Text item = {0};
        if ((of_variables ? arguments_describe_variable : arguments_describe)(guess, declared, &item)) {
            text_printf(out, "%s  - %s" GUESS "\n", lead, item.data);
        } else {
            text_printf(out, "%s  # - {name: %s}: describe its type, %s%.*s\n", lead, declared->name, declared->type,
                        (int)MIN(declared->stars, 3), "***");
            unknown = unknown ? unknown : declared;
        }
        text_free(&item);
    }
    return unknown;
}

static const char *case_name(Arena *arena, const Examined *examined, const ExaminedKernel *kernel)
{
    unsigned number = 1;

    for (const ExaminedKernel *other = examined->kernels.items; other < kernel; other++)
        number += text_equal(other->name, kernel->name);
    return number > 1 ? arena_printf(arena, "%s-%u", kernel->name, number) : kernel->name;
}

/* YAML refuses a broken character even in a comment. */
static void add_problem(Arena *arena, const char *problem, Text *out)
{
    json_t *line = json_text(arena_copy(arena, problem, MIN(strcspn(problem, "\r\n"), MOST_PROBLEM)));

    text_printf(out, "    # Only compiled, until you mend the lines below: %s\n", json_string_value(line));
    json_decref(line);
}

const Declaration *draft_case(Arena *arena, const Examined *examined, const ExaminedKernel *kernel,
                              const Attempt *attempt, const char *problem, Text *out)
{
    const char *name = case_name(arena, examined, kernel), *lead = problem ? "    # " : "    ";
    ArgumentGuess guess = {arena, examined, kernel, attempt->scale.count};

    text_printf(out, "  - name: %s\n", name);
    if (!text_equal(name, kernel->entry)) {
        text_add(out, "    entry: ");
        add_quoted(out, kernel->entry);
        text_add(out, kernel->entry_is_guess ? GUESS "\n" : "\n");
    }
    if (problem)
        add_problem(arena, problem, out);
    text_printf(out, "%ssizes: {n: {gpu: %u, sim: %u}}" GUESS "\n", lead, attempt->scale.gpu, attempt->scale.sim);
    add_shape(arena, examined, kernel, attempt, lead, out);
    const Declaration *unknown = add_list(&guess, false, lead, out);
    add_list(&guess, true, lead, out);
    return unknown;
}
