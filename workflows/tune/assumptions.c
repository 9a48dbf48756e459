#include "workflows/tune/assumptions.h"

#include "agent/facts.h"
#include "compiler/toolchain/entry.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { BYTES_PER_LINE = 20 };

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

bool assumptions_find(Arena *arena, const Variant *variant, const char *ptx, const char *symbol,
                      Assumptions *assumptions, Error *err)
{
    const PtxModule *module = ptx_parse(arena, "the exported PTX", ptx, err);
    Facts facts = facts_read(arena, ptx);

    *assumptions = (Assumptions){.variant = variant, .module = module};
    if (!module)
        return false;
    for (size_t i = 0; i < variant_step_count(&variant->launch); i++) {
        ExportedStep step = {.step = variant_step(arena, variant, &variant->launch, i)};
        step.function =
            entry_find(arena, module, text_equal(step.step.entry, variant->entry) ? symbol : step.step.entry, err);
        if (!step.function)
            return false;
        step.tuned = facts_of_entry(arena, variant, step.step.entry);
        VEC_FOR_EACH (fact, facts)
            if (text_equal(fact->kernel, step.function->name))
                VEC_PUSH(arena, step.facts, *fact);
        VEC_PUSH(arena, assumptions->steps, step);
    }
    find_first_calls(assumptions);
    return true;
}

static const Arg *arg_of(const Assumptions *assumptions, const ExportedStep *step, size_t index)
{
    return &assumptions->variant->launch.args.items[step->step.args.items[index]];
}

static const Fact *fact_of(const ExportedStep *step, FactKind kind)
{
    return facts_find(&step->facts, step->function->name, kind);
}

/* The fact that speaks of this argument, or NULL. */
static const Fact *fact_of_argument(const ExportedStep *step, size_t index)
{
    VEC_FOR_EACH (fact, step->facts) {
        if (fact->kind == RELIES_ON_ARGUMENT && fact->argument == index)
            return fact;
        VEC_FOR_EACH (buffer, fact->buffers)
            if (*buffer == index)
                return fact;
    }
    return NULL;
}

/* The tightest of the facts of one kind; UINT32_MAX if there is none. */
static unsigned limit_of(const ExportedStep *step, FactKind kind)
{
    int64_t limit = UINT32_MAX;

    VEC_FOR_EACH (fact, step->facts)
        limit = fact->kind == kind ? MIN(limit, fact->value) : limit;
    return (unsigned)limit;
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
        const Fact *fact = fact_of_argument(step, i);
        uint64_t size = step->function->params.items[i]->size;
        uint64_t bits = fact && fact->kind == RELIES_ON_ARGUMENT ? (uint64_t)fact->value : arg->bits;
        text_printf(text, "    {%s, %" PRIu64 "u, %" PRIu64 ", 0x%" PRIx64 "u, %d, %d, %d},\n",
                    c_string(arena, arg->name), arg->texture.rank ? 0 : arg_bytes(arg), size,
                    size < sizeof bits ? bits % (UINT64_C(1) << 8 * size) : bits, fact != NULL,
                    arg->assume == ASSUME_DISTINCTNESS, arg->assume == ASSUME_ALIGNMENT);
    }
    text_add(text, "    {NULL, 0, 0, 0, 0, 0, 0},\n};\n");
}

static void declare_tables(Arena *arena, const Assumptions *assumptions, const ExportedStep *step, const char *name,
                           Text *text)
{
    Text rows = {0};

    VEC_FOR_EACH (fact, step->facts) {
        const PtxVariable *table = fact->table ? ptx_find_variable(assumptions->module, fact->table) : NULL;
        if (!table)
            continue;
        text_printf(text, "\nstatic const unsigned char %s_table_%u[] = {", name, table->id);
        for (uint64_t i = 0; i < table->initialised; i++)
            text_printf(text, "%s%u,", i % BYTES_PER_LINE ? " " : "\n    ", table->bytes[i]);
        text_add(text, " 0};\n");
        text_printf(&rows, "    {%s, %" PRIu64 ", %" PRIu64 ", %s_table_%u},\n", c_string(arena, table->name),
                    table->size, table->initialised, name, table->id);
    }
    text_printf(text, "\nstatic const KfarmTable %s_tables[] = {\n%s    {NULL, 0, 0, NULL},\n};\n", name,
                text_finish(&rows, arena));
}

static void declare_members(Arena *arena, const ExportedStep *step, const char *name, Text *text)
{
    text_printf(text, "\nstatic const KfarmMember %s_members[] = {\n", name);
    VEC_FOR_EACH (fact, step->facts) {
        const MemberFact *member = &fact->member;

        if (fact->kind == RELIES_ON_MEMBER)
            text_printf(text, "    {%s, %u, %u, %u, 0x%" PRIx64 "u},\n",
                        member->variable ? c_string(arena, member->variable) : "NULL", member->argument, member->offset,
                        member->bytes, member->bits);
    }
    text_add(text, "    {NULL, 0, 0, 0, 0},\n};\n");
}

static const char *describe_member(Arena *arena, const Assumptions *assumptions, const ExportedStep *step,
                                   const MemberFact *member)
{
    return arena_printf(arena, "the %u bytes at %u of %s are 0x%" PRIx64, member->bytes, member->offset,
                        member->variable ? entry_source_name(arena, member->variable)
                                         : arg_of(assumptions, step, member->argument)->name,
                        member->bits);
}

static const char *c_shape(Arena *arena, LaunchShape shape)
{
    return arena_printf(arena, "{%u, %u, %u}, {%u, %u, %u}, %u", shape.grid.x, shape.grid.y, shape.grid.z,
                        shape.block.x, shape.block.y, shape.block.z, shape.shared_bytes);
}

static void declare_step(Arena *arena, const Assumptions *assumptions, const ExportedStep *step, const char *name,
                         const char *file, const char *original_suffix, Text *text)
{
    const Fact *fixed_grid = fact_of(step, RELIES_ON_GRID), *fixed_block = fact_of(step, RELIES_ON_BLOCK);
    const Fact *relaunched = fact_of(step, RELIES_ON_RELAUNCH);
    LaunchShape shape = {fixed_grid ? fixed_grid->extent : step->first.grid,
                         fixed_block ? fixed_block->extent : step->first.block, step->first.shared_bytes};
    Relaunch relaunch = relaunched ? relaunched->relaunch : (Relaunch){shape, shape};
    const char *symbol = step->function->name;

    declare_args(arena, assumptions, step, name, text);
    declare_tables(arena, assumptions, step, name, text);
    declare_members(arena, step, name, text);
    text_printf(text, "\nstatic const KfarmKernel %s = {\n    \"%s\", %s,\n", name, file, c_string(arena, symbol));
    text_printf(text, "    %s,\n", c_shape(arena, relaunch.made));
    text_printf(text, "    %d, %d, %s_args,\n    %d, %d, %d,\n", fixed_grid != NULL, BUFFER_ALIGN, name,
                !fixed_block && !step->tuned.block.x, step->tuned.dynamic_shared_unknown, step->step.cooperative);
    text_printf(text, "    %uu, %uu, %s_tables, %s,\n    {%s}, %s_members,\n", limit_of(step, RELIES_ON_THREADS),
                limit_of(step, RELIES_ON_SHARED_BYTES), name,
                original_suffix ? c_string(arena, arena_printf(arena, "%s%s", symbol, original_suffix)) : "NULL",
                c_shape(arena, relaunch.source), name);
    text_printf(text, "    {%u, %u, %u},\n};\n", step->first.cluster.x, step->first.cluster.y, step->first.cluster.z);
}

void assumptions_declare(Arena *arena, const Assumptions *assumptions, const char *stem, const char *file,
                         const char *original_suffix, Text *text)
{
    Strings addresses = {0};

    for (size_t i = 0; i < assumptions->steps.count; i++) {
        const char *name = i == assumptions->main ? arena_printf(arena, "kfarm_%s", stem)
                                                  : arena_printf(arena, "kfarm_%s_%zu", stem, i + 1);
        declare_step(arena, assumptions, &assumptions->steps.items[i], name, file, original_suffix, text);
        VEC_PUSH(arena, addresses, arena_printf(arena, "&%s", name));
    }
    if (assumptions->variant->launch.steps.count)
        text_printf(text,
                    "\n/* One for each item of the suite's launches. */\nstatic const KfarmKernel *const "
                    "kfarm_%s_launches[] = {%s, NULL};\n",
                    stem, strings_join(arena, addresses, ", "));
}

static const char *describe_buffer(Arena *arena, const Arg *arg)
{
    if (arg->assume == ASSUME_DISTINCTNESS)
        return arena_printf(arena, "%s overlaps no other buffer", arg->name);
    return arena_printf(arena, "%s is aligned to %d bytes%s", arg->name, BUFFER_ALIGN,
                        arg->assume == ASSUME_ALIGNMENT ? "" : " and overlaps no other buffer");
}

static Strings describe_step(Arena *arena, const Assumptions *assumptions, const ExportedStep *step)
{
    const LaunchFacts *facts = &step->tuned;
    Relaunch relaunch = facts_relaunch(&step->facts, step->function->name);
    LaunchShape made = relaunch.made;
    const Fact *fixed_grid = fact_of(step, RELIES_ON_GRID);
    Dim3 grid = made.grid.x ? relaunch.source.grid : fixed_grid ? fixed_grid->extent : (Dim3){0}, block = facts->block;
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
    if (made.grid.x)
        VEC_PUSH(arena, sentences,
                 arena_printf(arena,
                              "in their place the winner gets grid = %u, %u, %u and block = %u, %u, %u, with %u bytes "
                              "of dynamic shared memory",
                              made.grid.x, made.grid.y, made.grid.z, made.block.x, made.block.y, made.block.z,
                              made.shared_bytes));
    for (size_t i = 0; i < step->step.args.count; i++) {
        const Arg *arg = arg_of(assumptions, step, i);
        if (fact_of_argument(step, i))
            VEC_PUSH(
                arena, sentences,
                arg->count
                    ? describe_buffer(arena, arg)
                    : arena_printf(arena, "%s = %s", arg->name,
                                   value_format(dtype_to_value(arg->untyped ? DTYPE_I64 : arg->type, arg->bits)).text));
    }
    if (!block.x && fact_of(step, RELIES_ON_THREADS))
        VEC_PUSH(arena, sentences,
                 arena_printf(arena, "at most %u threads in a block", limit_of(step, RELIES_ON_THREADS)));
    if ((!block.x || facts->dynamic_shared_unknown) && fact_of(step, RELIES_ON_SHARED_BYTES))
        VEC_PUSH(
            arena, sentences,
            arena_printf(arena, "at most %u bytes of dynamic shared memory", limit_of(step, RELIES_ON_SHARED_BYTES)));
    VEC_FOR_EACH (fact, step->facts)
        if (fact->kind == RELIES_ON_MEMBER)
            VEC_PUSH(arena, sentences, describe_member(arena, assumptions, step, &fact->member));
        else if (fact->table)
            VEC_PUSH(arena, sentences,
                     arena_printf(arena, "the host never rewrites %s", entry_source_name(arena, fact->table)));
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
    return list;
}
