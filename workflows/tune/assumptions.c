#include "workflows/tune/assumptions.h"

#include "agent/facts.h"
#include "compiler/toolchain/entry.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static void find_first_calls(Assumptions *assumptions)
{
    bool has_main = false;
    size_t cursor = 0;

    for (KernelCall call; launch_next_call(&assumptions->variant->launch, &cursor, &call);) {
        ExportedStep *step = &assumptions->steps.items[call.step];
        if (!step->first.grid.x)
            step->first = call;
        if (!has_main && !step->step.setup) {
            has_main = true;
            assumptions->main = call.step;
        }
    }
}

/* `specialize` leaves alone what the PTX declares as a float. */
static LaunchFacts facts_relied_on(Arena *arena, const Variant *variant, const ExportedStep *step)
{
    LaunchFacts facts = facts_in_use(arena, variant, step->step.entry);

    for (size_t i = 0; i < MIN(facts.args.count, step->function->params.count); i++)
        if (ptx_type_class(step->function->params.items[i]->type) == CLASS_FLOAT)
            facts.args.items[i].kind = FACT_UNKNOWN;
    return facts;
}

bool assumptions_find(Arena *arena, const Variant *variant, const char *ptx, const char *symbol,
                      Assumptions *assumptions, Error *err)
{
    const PtxModule *module = ptx_parse(arena, "the exported PTX", ptx, err);

    *assumptions = (Assumptions){.variant = variant};
    if (!module)
        return false;
    for (size_t i = 0; i < variant_step_count(&variant->launch); i++) {
        ExportedStep step = {.step = variant_step(arena, variant, &variant->launch, i)};
        step.function =
            entry_find(arena, module, text_equal(step.step.entry, variant->entry) ? symbol : step.step.entry, err);
        if (!step.function)
            return false;
        step.facts = facts_relied_on(arena, variant, &step);
        VEC_PUSH(arena, assumptions->steps, step);
    }
    find_first_calls(assumptions);
    return true;
}

static const Arg *arg_of(const Assumptions *assumptions, const ExportedStep *step, size_t index)
{
    return &assumptions->variant->launch.args.items[step->step.args.items[index]];
}

static bool is_assumed(const ExportedStep *step, size_t index)
{
    return index < step->facts.args.count && step->facts.args.items[index].kind != FACT_UNKNOWN;
}

static const char *c_string(Arena *arena, const char *string)
{
    Text text = {0};

    text_add(&text, "\"");
    for (const unsigned char *c = (const unsigned char *)string; *c; c++)
        text_printf(&text, isprint(*c) && !strchr("\"\\?", *c) ? "%c" : "\\%03o", *c);
    text_add(&text, "\"");
    return text_finish(&text, arena);
}

static void declare_args(Arena *arena, const Assumptions *assumptions, const ExportedStep *step, const char *name,
                         Text *text)
{
    text_printf(text, "\nstatic const KfarmArg %s_args[] = {\n", name);
    for (size_t i = 0; i < MIN(step->step.args.count, step->function->params.count); i++) {
        const Arg *arg = arg_of(assumptions, step, i);
        uint64_t size = step->function->params.items[i]->size;
        text_printf(text, "    {%s, %" PRIu64 "u, %" PRIu64 ", 0x%" PRIx64 "u, %d},\n", c_string(arena, arg->name),
                    arg->texture.rank ? 0 : arg_bytes(arg), size,
                    size < sizeof arg->bits ? arg->bits % (UINT64_C(1) << 8 * size) : arg->bits, is_assumed(step, i));
    }
    text_add(text, "    {NULL, 0, 0, 0, 0},\n};\n");
}

static void declare_step(Arena *arena, const Assumptions *assumptions, const ExportedStep *step, const char *name,
                         const char *file, Text *text)
{
    Dim3 grid = step->first.grid, block = step->first.block;

    declare_args(arena, assumptions, step, name, text);
    text_printf(text, "\nstatic const KfarmKernel %s = {\n    \"%s\", %s,\n", name, file,
                c_string(arena, step->function->name));
    text_printf(text, "    {%u, %u, %u}, {%u, %u, %u}, %u,\n", grid.x, grid.y, grid.z, block.x, block.y, block.z,
                step->first.shared_bytes);
    text_printf(text, "    %d, %d, %s_args,\n    %d, %d, %d,\n};\n", step->facts.grid.x != 0, BUFFER_ALIGN, name,
                !step->facts.block.x, step->facts.dynamic_shared_unknown, step->step.cooperative);
}

void assumptions_declare(Arena *arena, const Assumptions *assumptions, const char *stem, const char *file, Text *text)
{
    Strings addresses = {0};

    for (size_t i = 0; i < assumptions->steps.count; i++) {
        const char *name = i == assumptions->main ? arena_printf(arena, "kfarm_%s", stem)
                                                  : arena_printf(arena, "kfarm_%s_%zu", stem, i + 1);
        declare_step(arena, assumptions, &assumptions->steps.items[i], name, file, text);
        VEC_PUSH(arena, addresses, arena_printf(arena, "&%s", name));
    }
    if (assumptions->variant->launch.steps.count)
        text_printf(text,
                    "\n/* One for each item of the suite's launches. */\nstatic const KfarmKernel *const "
                    "kfarm_%s_launches[] = {%s, NULL};\n",
                    stem, strings_join(arena, addresses, ", "));
}

static Strings describe_step(Arena *arena, const Assumptions *assumptions, const ExportedStep *step)
{
    const LaunchFacts *facts = &step->facts;
    Dim3 grid = facts->grid, block = facts->block;
    Strings sentences = {0};

    if (block.x)
        VEC_PUSH(arena, sentences,
                 arena_printf(arena, "block = %u, %u, %u%s", block.x, block.y, block.z,
                              facts->dynamic_shared_unknown
                                  ? ""
                                  : arena_printf(arena, ", with %u bytes of dynamic shared memory",
                                                 facts->dynamic_shared_bytes)));
    if (grid.x)
        VEC_PUSH(arena, sentences, arena_printf(arena, "grid = %u, %u, %u", grid.x, grid.y, grid.z));
    for (size_t i = 0; i < step->step.args.count; i++) {
        const Arg *arg = arg_of(assumptions, step, i);
        if (is_assumed(step, i))
            VEC_PUSH(
                arena, sentences,
                arg->count
                    ? arena_printf(arena, "%s is aligned to %d bytes and overlaps no other buffer", arg->name,
                                   BUFFER_ALIGN)
                    : arena_printf(arena, "%s = %s", arg->name,
                                   value_format(dtype_to_value(arg->untyped ? DTYPE_I64 : arg->type, arg->bits)).text));
    }
    return sentences;
}

json_t *assumptions_list(Arena *arena, const Assumptions *assumptions)
{
    const Variant *variant = assumptions->variant;
    json_t *list = json_array();
    Strings done = {0};

    if (variant->backend != BACKEND_EMBEDDED)
        return list;
    VEC_FOR_EACH (step, assumptions->steps) {
        const char *entry = step->step.entry;
        Strings sentences = strings_have(done, entry) ? (Strings){0} : describe_step(arena, assumptions, step);
        VEC_FOR_EACH (sentence, sentences)
            json_array_append_new(
                list,
                json_text(assumptions->steps.count > 1 ? arena_printf(arena, "%s: %s", entry, *sentence) : *sentence));
        VEC_PUSH(arena, done, entry);
    }
    VEC_FOR_EACH (global, variant->launch.globals)
        if (global->frozen)
            json_array_append_new(list, json_text(arena_printf(arena, "the host never rewrites %s", global->name)));
    return list;
}
